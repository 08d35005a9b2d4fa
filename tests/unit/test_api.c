/* The public API, as a program outside the project would use it. */
#include <stdio.h>

#include "analysis/analysis.h"
#include "unit.h"

static const char *const sample[] = {SAMPLES "/wordcount.prof"};

static double sum_of(const pa_table *table, const char *key) {
    double sum = 0;
    for (size_t row = 0; pa_table_row(table, row); row++)
        sum += pa_table_number(table, row, pa_table_find_column(table, key));
    return sum;
}

static void a_table_outlives_its_profile_and_selection_changes_nothing(void **state) {
    (void)state;
    pa_error err;
    pa_profile *whole = pa_load(sample, 1, NULL, &err);
    pa_selection *selection = pa_selection_new();
    require(whole && selection && pa_selection_add(selection, PA_FILTER_ROOT, "^upload$", &err));
    pa_profile *part = pa_select(whole, selection, &err);
    require(part);
    pa_table *tables[] = {pa_view_run(whole, "flat", NULL, &err),
                          pa_view_run(part, "flat", NULL, &err)};
    pa_profile_free(whole);
    pa_profile_free(part);
    pa_selection_free(selection);
    require(tables[0] && tables[1]);
    double total = pa_table_describe(tables[0])->metric->total;
    assert_close(sum_of(tables[0], "self"), total);
    assert_true(sum_of(tables[1], "self") < total / 2);
    assert_string_equal(pa_table_function(tables[1], 0, 0)->name, "<built-in method time.sleep>");
    assert_true(isnan(pa_table_number(tables[1], 0, PA_NO_COLUMN)));
    assert_null(pa_table_text(tables[1], 0, 0));
    pa_table_free(tables[0]);
    pa_table_free(tables[1]);
}

static void options_of_older_and_newer_callers(void **state) {
    (void)state;
    pa_error err;
    pa_view_options older = {.size = offsetof(pa_view_options, sort), .sort = "not seen"};
    assert_true(pa_view_check("flat", &older, &err));
    struct {
        pa_view_options known;
        uint64_t added;
    } newer = {{.size = sizeof newer}, 0};
    assert_true(pa_view_check("flat", &newer.known, &err));
    newer.added = 1;
    assert_false(pa_view_check("flat", &newer.known, &err));
    assert_int_equal(err.code, PA_ERR_USAGE);
    assert_false(pa_view_check("flat", &(pa_view_options){.size = 0}, &err));
}

static bool refuse(void *context, const char *subject, uint64_t done, uint64_t total) {
    assert_string_equal(subject, sample[0]);
    assert_true(done == 0 && total > 0);
    ++*(int *)context;
    return false;
}

static void progress_can_cancel(void **state) {
    (void)state;
    int calls = 0;
    pa_load_options options = {
        .size = sizeof options, .progress = refuse, .progress_context = &calls};
    pa_error err;
    assert_null(pa_load(sample, 1, &options, &err));
    assert_int_equal(err.code, PA_ERR_CANCELLED);
    assert_int_equal(calls, 1);
}

static void an_error_carries_its_position(void **state) {
    (void)state;
    pa_error err;
    assert_null(pa_load_memory("\xfb)\3z\5a.p", 8, "cut.prof", NULL, &err));
    assert_int_equal(err.code, PA_ERR_TRUNCATED);
    assert_int_equal(err.offset, 5);
    assert_string_equal(err.message, "cut.prof: byte 5: the file is cut short: expected 5 bytes of "
                                     "a string, found 3");
}

static void run_every_view(const pa_profile *profile) {
    for (size_t i = 0; pa_view(i); i++) {
        pa_error err;
        pa_table *table = pa_view_run(profile, pa_view(i)->name, NULL, &err);
        assert_true(table || err.code == PA_ERR_EVIDENCE || err.code == PA_ERR_USAGE);
        pa_table_free(table);
    }
}

static void a_damaged_dump_gives_a_profile_or_a_cause(void **state) {
    (void)state;
    static char bytes[1 << 17];
    FILE *file = fopen(sample[0], "rb");
    require(file);
    uint32_t length = (uint32_t)fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    uint64_t seed = 1;
    int loaded = 0;
    for (int round = 0; round < 300; round++) {
        char *changed = &bytes[random_below(&seed, length)];
        char original = *changed;
        *changed = (char)random_below(&seed, 256);
        pa_error err;
        pa_profile *profile = pa_load_memory(bytes, length, "damaged", NULL, &err);
        assert_true(profile || (err.code != PA_OK && err.code != PA_ERR_MEMORY));
        if (profile)
            run_every_view(profile);
        loaded += profile != NULL;
        pa_profile_free(profile);
        *changed = original;
    }
    assert_in_range(loaded, 1, 299);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_outlives_its_profile_and_selection_changes_nothing),
        cmocka_unit_test(options_of_older_and_newer_callers),
        cmocka_unit_test(progress_can_cancel),
        cmocka_unit_test(an_error_carries_its_position),
        cmocka_unit_test(a_damaged_dump_gives_a_profile_or_a_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
