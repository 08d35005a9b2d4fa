#include "compare/traits.h"

#include "base/pattern.h"
#include "model/provenance.h"

static bool starts_with_any(const char *text, const char *prefixes) {
    for (pa_slice rest = pa_slice_of(prefixes); text && rest.length;) {
        pa_slice prefix = pa_slice_word(&rest);
        if (strncmp(text, prefix.at, prefix.length) == 0)
            return true;
    }
    return false;
}

static pa_traits ownership(const pa_spelling *item) {
    pa_provenance provenance = item->file ? pa_provenance_of_path(item->file) : PA_CODE_OTHER;
    if (provenance == PA_CODE_PACKAGE)
        return PA_IS_PACKAGE;
    bool is_system = provenance != PA_CODE_OTHER ||
                     starts_with_any(item->object, "/lib/ /lib64/ /usr/lib/ /usr/lib64/ [") ||
                     starts_with_any(item->file, "node: /usr/include/ /rustc/") ||
                     starts_with_any(item->name, "runtime. std:: <built-in");
    return is_system ? PA_IS_SYSTEM : 0;
}

static bool is_test_file(const char *path) {
    pa_slice name = pa_slice_of(path);
    for (const char *at = path; *at; at++)
        if (pa_is_separator(*at))
            name = pa_slice_of(at + 1);
    return pa_slice_ends(name, ".py") &&
           (pa_slice_starts(name, "test") || pa_slice_ends(name, "_test.py"));
}

static bool is_pytest(const char *path) {
    return path && starts_with_any(pa_path_within_library(path), "_pytest/ _pytest\\");
}

static pa_traits part_in_testing(const pa_spelling *item, bool under_pytest) {
    if (!item->file)
        return 0;
    const char *last_dot = strrchr(item->name, '.');
    bool in_test_file = is_test_file(item->file) && !ownership(item);
    if (in_test_file && starts_with_any(last_dot ? last_dot + 1 : item->name, "test"))
        return PA_IS_TEST;
    /* A new test brings its imports and its parameters to the top of its file. */
    bool is_harness = (in_test_file && strcmp(item->name, "<module>") == 0) ||
                      is_pytest(item->file) ||
                      starts_with_any(pa_path_within_library(item->file),
                                      "pluggy/ pluggy\\ unittest/case.py unittest\\case.py");
    return under_pytest && is_harness ? PA_IS_HARNESS : 0;
}

static bool is_anonymous(const char *name) {
    return starts_with_any(name, "<listcomp> <dictcomp> <setcomp> <genexpr> <lambda> (anonymous)");
}

pa_traits *pa_find_traits(pa_matched *matched, pa_error *err) {
    pa_traits *traits = pa_arena_array(&matched->arena, pa_traits, (size_t)matched->item_count + 1);
    pa_pattern *waits = pa_pattern_compile(pa_waiting_calls, err);
    bool under_pytest = false;
    for (uint32_t id = 0; !under_pytest && id < matched->item_count; id++)
        under_pytest = matched->items[id].spelling && is_pytest(matched->items[id].spelling->file);
    bool ok = traits && waits;
    for (uint32_t id = 0; ok && id < matched->item_count; id++) {
        const pa_spelling *item = matched->items[id].spelling;
        if (!item)
            continue;
        bool is_waiting = false;
        traits[id] = ownership(item);
        if (traits[id] || !item->file)
            ok = pa_pattern_search(waits, pa_slice_of(item->name), &is_waiting, err);
        traits[id] |= (pa_traits)(part_in_testing(item, under_pytest) |
                                  (is_anonymous(item->name) ? PA_IS_ANONYMOUS : 0) |
                                  (is_waiting ? PA_IS_WAITING : 0));
    }
    pa_pattern_free(waits);
    return ok ? traits : NULL;
}
