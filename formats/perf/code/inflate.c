#define _DEFAULT_SOURCE /* for madvise */
#include "perf/code/inflate.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "perf/code/binary.h"

enum {
    COMPRESSED_BY_ZSTD = 2,
    GREATEST_RATIO = 1032, /* deflate's; it bounds what a damaged header can ask for */
    NAME_SIZE = 24,
};

/* The first is the table of these names. */
static const char names[][NAME_SIZE] = {
    ".shstrtab",          ".debug_info",  ".debug_abbrev",     ".debug_str",      ".debug_line_str",
    ".debug_str_offsets", ".debug_addr",  ".debug_ranges",     ".debug_rnglists", ".debug_line",
    ".debug_frame",       ".debug_types", ".gnu_debugaltlink",
};

typedef struct image_head {
    Elf64_Ehdr file;
    Elf64_Shdr sections[1 + PA_COUNT_OF(names)];
} image_head;

typedef struct content {
    pa_slice stored;
    uint32_t compression; /* 0 for none */
    size_t size;
} content;

static content content_of(Elf *elf, const char *name) {
    GElf_Shdr header;
    GElf_Chdr packing;
    Elf_Scn *section = pa_perf_section(elf, name, &header);
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return (content){0};
    pa_slice stored = {data->d_buf, data->d_size};
    if (!(header.sh_flags & SHF_COMPRESSED))
        return (content){stored, 0, stored.length};
    if (stored.length < sizeof packing)
        return (content){0};
    memcpy(&packing, stored.at, sizeof packing);
    if (packing.ch_size / GREATEST_RATIO > stored.length)
        return (content){0};
    return (content){pa_slice_after(stored, sizeof packing), packing.ch_type, packing.ch_size};
}

static bool unpack(content part, char *into) {
    if (part.compression == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(into, part.size, part.stored.at, part.stored.length) == part.size;
    if (part.compression == 0 && part.size == part.stored.length) {
        memcpy(into, part.stored.at, part.size);
        return true;
    }
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ok = inflater && libdeflate_zlib_decompress(inflater, part.stored.at, part.stored.length,
                                                     into, part.size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return ok;
}

/* Gives back the pages of a section that will not be read again. */
static void release(pa_slice stored) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before_page = -(uintptr_t)stored.at % page;
    if (stored.length > before_page + page)
        madvise((void *)(stored.at + before_page), (stored.length - before_page) / page * page,
                MADV_DONTNEED);
}

static bool is_native_64_bit(const GElf_Ehdr *header) {
    int order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB;
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == order;
}

char *pa_perf_inflate_debug(Elf *elf, size_t *size) {
    image_head head = {0};
    if (!gelf_getehdr(elf, &head.file) || !is_native_64_bit(&head.file) ||
        !content_of(elf, ".debug_info").compression)
        return NULL;
    head.file.e_phoff = head.file.e_phnum = 0;
    head.file.e_shoff = offsetof(image_head, sections);
    head.file.e_shnum = PA_COUNT_OF(head.sections);
    head.file.e_shstrndx = 1;
    content parts[PA_COUNT_OF(names)] = {{{(const char *)names, sizeof names}, 0, sizeof names}};
    *size = sizeof head;
    for (uint32_t i = 0; i < PA_COUNT_OF(names); i++) {
        if (i > 0)
            parts[i] = content_of(elf, names[i]);
        head.sections[1 + i] = (Elf64_Shdr){
            .sh_name = i * NAME_SIZE,
            .sh_type = i == 0          ? SHT_STRTAB
                       : parts[i].size ? SHT_PROGBITS
                                       : SHT_NOBITS,
            .sh_offset = *size,
            .sh_size = parts[i].size,
            .sh_addralign = 1,
        };
        *size += parts[i].size;
    }
    char *image = malloc(*size);
    if (!image)
        return NULL;
    memcpy(image, &head, sizeof head);
    for (size_t i = 0; i < PA_COUNT_OF(names); i++) {
        if (parts[i].size && !unpack(parts[i], image + head.sections[1 + i].sh_offset)) {
            free(image);
            return NULL;
        }
    }
    for (size_t i = 1; i < PA_COUNT_OF(names); i++)
        release(parts[i].stored);
    return image;
}
