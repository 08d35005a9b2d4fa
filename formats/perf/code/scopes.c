#include "perf/code/scopes.h"

#include <dwarf.h>

#include "base/buffer.h"

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0
               ? (uint32_t)value
               : 0;
}

typedef struct lookup {
    Dwarf_Die *unit;
    pa_profile *profile;
    pa_buffer path;
    bool failed;
} lookup;

static const char *intern_path(lookup *search, Dwarf_Die *cu, const char *path) {
    if (!path)
        return NULL;
    const char *folder = *path == '/' ? NULL : text_of(cu, DW_AT_comp_dir);
    /* libdw has already put the folder before some paths, which shows only where it is relative. */
    if (folder && pa_slice_starts(pa_slice_of(path), folder) && path[strlen(folder)] == '/')
        folder = NULL;
    while (folder && pa_slice_starts(pa_slice_of(path), "./"))
        path += 2;
    search->path.count = 0;
    const char *interned = NULL;
    if (pa_buffer_printf(&search->path, "%s%s%s", folder ? folder : "", folder ? "/" : "", path))
        interned = pa_profile_string(search->profile, pa_buffer_slice(&search->path));
    search->failed |= !interned;
    return interned;
}

/* dwarf_decl_file takes file 0 for none, though since DWARF 5 it is the unit's own. */
static const char *file_of(lookup *search, Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Die cu;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &cu, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&cu, &files, NULL) != 0)
        return NULL;
    return intern_path(search, &cu, dwarf_filesrc(files, index, NULL, NULL));
}

static bool has_unique_plain_names(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go;
}

/* C++ compilers leave out the mangled name of a local function. The bare name that remains, such
 * as "operator()", identifies it only together with its place. */
static pa_perf_source_frame describe(lookup *search, pa_perf_scope *scope, bool with_source) {
    pa_perf_source_frame frame = {0};
    if (scope->is_inlined) {
        frame.name = text_of(&scope->die, DW_AT_linkage_name);
        frame.name = frame.name ? frame.name : text_of(&scope->die, DW_AT_MIPS_linkage_name);
        with_source |= !frame.name && !has_unique_plain_names(search->unit);
        frame.name = frame.name ? frame.name : text_of(&scope->die, DW_AT_name);
    }
    if (with_source) {
        frame.file = file_of(search, &scope->die, DW_AT_decl_file);
        frame.first_line = number_of(&scope->die, DW_AT_decl_line);
    }
    return frame;
}

static bool list_frames(lookup *search, pa_perf_scope *scopes, uint32_t id, uint64_t address,
                        bool with_source, pa_perf_source_frames *frames) {
    const char *file = NULL;
    int line = 0;
    Dwarf_Line *row = with_source ? dwarf_getsrc_die(search->unit, address) : NULL;
    if (row && dwarf_lineno(row, &line) == 0)
        file = intern_path(search, search->unit, dwarf_linesrc(row, NULL, NULL));
    for (; scopes[id].parent != PA_NONE; id = scopes[id].parent) {
        pa_perf_source_frame frame = describe(search, &scopes[id], with_source);
        if (!frame.file)
            frame.file = file;
        /* A line is read against its function's file, so one from another file would mislead. */
        frame.line = file == frame.file ? (uint32_t)line : 0;
        if (!pa_array_push(frames, frame))
            return false;
        if (with_source) {
            file = file_of(search, &scopes[id].die, DW_AT_call_file);
            line = (int)number_of(&scopes[id].die, DW_AT_call_line);
        }
    }
    return !search->failed;
}

bool pa_perf_find_scopes(pa_perf_dwarf_index *index, Dwarf *dwarf, uint64_t address,
                         bool with_source, pa_profile *profile, pa_perf_source_frames *frames) {
    frames->count = 0;
    uint32_t innermost;
    if (!pa_perf_find_scope(index, dwarf, address, &innermost))
        return false;
    if (innermost == PA_NONE)
        return true;
    pa_perf_scope *unit = &index->scopes.items[innermost];
    while (unit->parent != PA_NONE)
        unit = &index->scopes.items[unit->parent];
    lookup search = {.unit = &unit->die, .profile = profile};
    bool ok = list_frames(&search, index->scopes.items, innermost, address, with_source, frames);
    pa_array_free(&search.path);
    return ok;
}
