/* libdw's own dwarf_getscopes walks a whole unit for each address, and finds units through
 * .debug_aranges, which clang does not write. */
#include "perf/code/scopes.h"

#include <dwarf.h>

#include "base/buffer.h"

typedef struct scope {
    Dwarf_Die die;
    uint32_t host; /* the scope that this one was inlined into, or PA_NONE */
} scope;

typedef struct pa_perf_unit {
    Dwarf_Die die;
    bool indexed;
    PA_ARRAY(scope) scopes; /* a scope comes after its host */
    pa_perf_ranges ranges;
} unit;

/* The linker leaves the entries of discarded code at address 0. */
static bool add_ranges(pa_perf_ranges *ranges, Dwarf_Die *die, size_t id) {
    Dwarf_Addr base;
    pa_perf_range range = {.id = (uint32_t)id};
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
        if (range.start > 1 && !pa_array_push(ranges, range))
            return false;
    return true;
}

static bool list_units(pa_perf_scopes *scopes, Dwarf *dwarf) {
    scopes->listed_units = true;
    unit found = {0};
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &found.die, NULL) == 0;)
        if (type == DW_UT_compile &&
            (!add_ranges(&scopes->unit_ranges, &found.die, scopes->units.count) ||
             !pa_array_push(&scopes->units, found)))
            return false;
    return pa_perf_ranges_seal(&scopes->unit_ranges);
}

/* Adds the entry if it is a function with code, and makes it the host of what lies within it. */
static bool add_scope(unit *cu, scope *entry, int tag) {
    size_t known = cu->ranges.count;
    if (!add_ranges(&cu->ranges, &entry->die, cu->scopes.count))
        return false;
    if (tag == DW_TAG_subprogram)
        entry->host = PA_NONE;
    if (cu->ranges.count == known)
        return true;
    if (tag == DW_TAG_inlined_subroutine && entry->host == PA_NONE) {
        cu->ranges.count = known;
        return true;
    }
    bool ok = pa_array_push(&cu->scopes, *entry);
    entry->host = (uint32_t)cu->scopes.count - 1;
    return ok;
}

static bool may_hold_code(int tag) {
    return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool index_unit(unit *cu) {
    cu->indexed = true;
    PA_ARRAY(scope) unvisited = {0};
    scope next = {.host = PA_NONE};
    bool ok = dwarf_child(&cu->die, &next.die) != 0 || pa_array_push(&unvisited, next);
    while (ok && unvisited.count) {
        scope entry = unvisited.items[--unvisited.count];
        int tag = dwarf_tag(&entry.die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        next.host = entry.host;
        ok = (dwarf_siblingof(&entry.die, &next.die) != 0 || pa_array_push(&unvisited, next)) &&
             (!is_function || add_scope(cu, &entry, tag));
        next.host = entry.host;
        if (ok && (is_function || may_hold_code(tag)) && dwarf_child(&entry.die, &next.die) == 0)
            ok = pa_array_push(&unvisited, next);
    }
    pa_array_free(&unvisited);
    return ok && pa_perf_ranges_seal(&cu->ranges);
}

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
    unit *cu;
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

static bool is_c(Dwarf_Die *cu) {
    int language = dwarf_srclang(cu);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* C++ compilers leave out the mangled name of a local function. The bare name that remains, such
 * as "operator()", identifies it only together with its place. */
static pa_perf_source_frame describe(lookup *search, scope *entry, bool with_source) {
    pa_perf_source_frame frame = {.name = text_of(&entry->die, DW_AT_linkage_name)};
    if (!frame.name)
        frame.name = text_of(&entry->die, DW_AT_MIPS_linkage_name);
    bool is_ambiguous = !frame.name && entry->host != PA_NONE &&
                        dwarf_srclang(&search->cu->die) != DW_LANG_Go && !is_c(&search->cu->die);
    if (!frame.name)
        frame.name = text_of(&entry->die, DW_AT_name);
    if (with_source || is_ambiguous) {
        frame.file = file_of(search, &entry->die, DW_AT_decl_file);
        frame.first_line = number_of(&entry->die, DW_AT_decl_line);
    }
    return frame;
}

static bool list_frames(lookup *search, uint64_t address, bool with_source,
                        pa_perf_source_frames *frames) {
    unit *cu = search->cu;
    const char *file = NULL;
    int line = 0;
    Dwarf_Line *row = with_source ? dwarf_getsrc_die(&cu->die, address) : NULL;
    if (row && dwarf_lineno(row, &line) == 0)
        file = intern_path(search, &cu->die, dwarf_linesrc(row, NULL, NULL));
    for (uint32_t id = pa_perf_ranges_find(&cu->ranges, address); id != PA_NONE;) {
        scope *entry = &cu->scopes.items[id];
        pa_perf_source_frame frame = describe(search, entry, with_source);
        if (!frame.file)
            frame.file = file;
        /* A line is read against its function's file, so one from another file would mislead. */
        frame.line = file == frame.file ? (uint32_t)line : 0;
        if (!pa_array_push(frames, frame))
            return false;
        if (with_source) {
            file = file_of(search, &entry->die, DW_AT_call_file);
            line = (int)number_of(&entry->die, DW_AT_call_line);
        }
        id = entry->host;
    }
    return !search->failed;
}

bool pa_perf_find_scopes(pa_perf_scopes *scopes, Dwarf *dwarf, uint64_t address, bool with_source,
                         pa_profile *profile, pa_perf_source_frames *frames) {
    frames->count = 0;
    if (dwarf && !scopes->listed_units && !list_units(scopes, dwarf))
        return false;
    uint32_t id = pa_perf_ranges_find(&scopes->unit_ranges, address);
    if (id == PA_NONE)
        return true;
    lookup search = {.cu = &scopes->units.items[id], .profile = profile};
    bool ok = (search.cu->indexed || index_unit(search.cu)) &&
              list_frames(&search, address, with_source, frames);
    pa_array_free(&search.path);
    return ok;
}

void pa_perf_scopes_free(pa_perf_scopes *scopes) {
    for (size_t id = 0; id < scopes->units.count; id++) {
        pa_array_free(&scopes->units.items[id].scopes);
        pa_array_free(&scopes->units.items[id].ranges);
    }
    pa_array_free(&scopes->units);
    pa_array_free(&scopes->unit_ranges);
}
