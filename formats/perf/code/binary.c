/* This uses libdw without libdwfl, which is the part that can ask a debuginfod server. */
#include "perf/code/binary.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "perf/code/inflate.h"
#include "perf/code/search.h"

Elf_Scn *pa_perf_section(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (own && strcmp(own, name) == 0 && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

/* The descriptor is closed at once, since a recording can name more files than may be open. */
static Elf *map_elf(int descriptor) {
    if (descriptor < 0)
        return NULL;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(descriptor);
    return elf;
}

static pa_perf_build_id build_id_of(Elf *elf) {
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    return length > 0 ? pa_perf_build_id_of((pa_slice){bytes, (size_t)length})
                      : (pa_perf_build_id){0};
}

/* Gives `elf` back if it is that build, and otherwise closes it. */
static Elf *if_build(Elf *elf, const pa_perf_build_id *id) {
    if (!elf)
        return NULL;
    pa_perf_build_id own = build_id_of(elf);
    if (id->length == 0 || pa_perf_same_build(&own, id))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *open_cached(const pa_perf_binary *binary, const char *entry) {
    return if_build(map_elf(pa_perf_open_cached(binary->symfs, &binary->id, entry)), &binary->id);
}

static void open_at_path(pa_perf_binary *binary) {
    /* What now stands at the path of a deleted file can be trusted only by its build id. */
    pa_slice path = pa_slice_of(binary->path);
    if (binary->id.length && pa_slice_ends(path, " (deleted)"))
        path.length -= strlen(" (deleted)");
    int descriptor = pa_perf_open_under(binary->symfs, "%.*s", (int)path.length, path.at);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        binary->modified = status.st_mtime;
    Elf *found = map_elf(descriptor);
    binary->elf = if_build(found, &binary->id);
    binary->other_build = found && !binary->elf;
}

static bool open_own_vdso(pa_perf_binary *binary) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return true;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    binary->image = malloc(size);
    if (!binary->image)
        return false;
    memcpy(binary->image, header, size);
    binary->elf = if_build(elf_memory(binary->image, size), &binary->id);
    return true;
}

static bool has_checksum(Elf *elf, uint32_t checksum) {
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

static Elf *follow_debug_link(const pa_perf_binary *binary) {
    static const char *const places[] = {"%.*s/%s", "%.*s/.debug/%s", "/usr/lib/debug%.*s/%s"};
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    for (size_t i = 0; name && i < PA_COUNT_OF(places); i++) {
        int descriptor = pa_perf_open_under(binary->symfs, places[i], folder_length(binary->path),
                                            binary->path, name);
        Elf *elf = if_build(map_elf(descriptor), &binary->id);
        GElf_Shdr header;
        /* The link may have the stripped file's own name. */
        if (pa_perf_section(elf, ".symtab", &header) &&
            !pa_perf_section(elf, ".gnu_debuglink", &header) &&
            (binary->id.length || has_checksum(elf, checksum)))
            return elf;
        elf_end(elf);
    }
    return NULL;
}

static Elf *open_installed_debug(const char *symfs, const pa_perf_build_id *id) {
    return if_build(map_elf(pa_perf_open_installed_debug(symfs, id)), id);
}

static bool has_dwarf(Elf *elf) {
    GElf_Shdr header;
    return pa_perf_section(elf, ".debug_info", &header) ||
           pa_perf_section(elf, ".zdebug_info", &header);
}

/* The cache may hold the binary as it was before it was stripped. */
static Elf *find_debug_file(const pa_perf_binary *binary) {
    Elf *elf = open_installed_debug(binary->symfs, &binary->id);
    elf = elf ? elf : follow_debug_link(binary);
    elf = elf ? elf : open_cached(binary, "/debug");
    return elf ? elf : open_cached(binary, "/elf");
}

bool pa_perf_binary_open(pa_perf_binary *binary, bool is_native) {
    elf_version(EV_CURRENT);
    bool is_vdso = strcmp(binary->path, PA_PERF_VDSO_PATH) == 0;
    if (*binary->path == '/')
        open_at_path(binary);
    if (!binary->elf)
        binary->elf = open_cached(binary, *binary->path == '[' ? "/vdso" : "/elf");
    if (!binary->elf && is_vdso && !binary->symfs && (binary->id.length || is_native) &&
        !open_own_vdso(binary))
        return false;
    if (!binary->elf)
        return true;
    binary->id = build_id_of(binary->elf);
    binary->exception_frames = dwarf_getcfi_elf(binary->elf);
    if (!has_dwarf(binary->elf))
        binary->debug = find_debug_file(binary);
    return true;
}

bool pa_perf_binary_address(const pa_perf_binary *binary, uint64_t offset, uint64_t *address) {
    GElf_Phdr segment;
    for (int i = 0; binary->elf && gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

static bool open_dwarf(Elf *elf, pa_perf_dwarf *dwarf) {
    size_t size;
    dwarf->image = pa_perf_inflate_debug(elf, &size);
    dwarf->inflated = dwarf->image ? elf_memory(dwarf->image, size) : NULL;
    dwarf->handle = dwarf_begin_elf(dwarf->inflated ? dwarf->inflated : elf, DWARF_C_READ, NULL);
    return dwarf->handle != NULL;
}

static void close_dwarf(pa_perf_dwarf *dwarf) {
    dwarf_end(dwarf->handle);
    elf_end(dwarf->inflated);
    free(dwarf->image);
    *dwarf = (pa_perf_dwarf){0};
}

/* dwz moves what several binaries share into another file. Left to itself, libdw would open that
 * unchecked and outside the symfs folder. */
static bool attach_shared_dwarf(pa_perf_binary *binary) {
    const char *name;
    const void *bytes;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(binary->dwarf.handle, &name, &bytes);
    if (length <= 0)
        return length == 0;
    pa_perf_build_id id = pa_perf_build_id_of((pa_slice){bytes, (size_t)length});
    binary->shared_debug = open_installed_debug(binary->symfs, &id);
    if (!binary->shared_debug) {
        int descriptor =
            pa_perf_open_under(binary->symfs, *name == '/' ? "%.*s%s" : "%.*s/%s",
                               *name == '/' ? 0 : folder_length(binary->path), binary->path, name);
        binary->shared_debug = if_build(map_elf(descriptor), &id);
    }
    if (!binary->shared_debug || !open_dwarf(binary->shared_debug, &binary->shared_dwarf))
        return false;
    dwarf_setalt(binary->dwarf.handle, binary->shared_dwarf.handle);
    return true;
}

Dwarf *pa_perf_binary_dwarf(pa_perf_binary *binary) {
    if (binary->elf && !binary->sought_dwarf) {
        binary->sought_dwarf = true;
        Elf *holder = has_dwarf(binary->debug) ? binary->debug : binary->elf;
        if (!open_dwarf(holder, &binary->dwarf) || !attach_shared_dwarf(binary))
            close_dwarf(&binary->dwarf);
    }
    return binary->dwarf.handle;
}

void pa_perf_binary_close(pa_perf_binary *binary) {
    dwarf_cfi_end(binary->exception_frames);
    close_dwarf(&binary->dwarf);
    close_dwarf(&binary->shared_dwarf);
    elf_end(binary->shared_debug);
    elf_end(binary->debug);
    elf_end(binary->elf);
    free(binary->image);
}
