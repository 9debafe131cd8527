/* Which sections of an image are loaded for what, and how compressed ones are unpacked. */
#include "object/image.h"

#include "base/text.h"
#include "object/unpack.h"

enum {
    SMALL_SECTION = 16 * 1024,
    COMPRESSION_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
};

/* The section's name, with its header; "" if it has no contents here. */
static const char *describe(const struct image *image, Elf_Scn *section, GElf_Shdr *header)
{
    if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS || header->sh_size == 0)
        return "";
    const char *name = elf_strptr(image->elf, image->header.e_shstrndx, header->sh_name);
    return name ? name : "";
}

Elf_Scn *image_find_section(const struct image *image, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (text_equal(describe(image, section, &header), name))
            return section;
    return NULL;
}

static bool may_unpack(struct image *image, uint64_t size)
{
    bool fits = size <= unpack_limit(image->size) - image->unpacked_size;
    image->unpacked_size += fits ? size : 0;
    image->is_over_limit |= !fits;
    return fits;
}

static void *unpack(struct image *image, struct cursor packed, uint32_t method, uint64_t size)
{
    AUTO_FREE void *contents = may_unpack(image, size) ? calloc(size + IMAGE_PADDING, 1) : NULL;
    bool unpacked =
        contents && ((method == ELFCOMPRESS_ZLIB && unpack_zlib(packed, contents, size)) ||
                     (method == COMPRESSION_ZSTD && unpack_zstd(packed, contents, size)));
    if (!unpacked || error_discard(vector_push(&image->unpacked_sections, contents)))
        return NULL;
    return TAKE(contents);
}

/* libelf and libdw then see an ordinary section, which is empty if it could not be unpacked. */
static void unpack_section(struct image *image, Elf_Scn *section, GElf_Shdr *header, Elf_Data *data)
{
    GElf_Chdr packing;
    struct cursor packed = cursor_over(data->d_buf, data->d_size);
    cursor_take(&packed, gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT));
    data->d_buf = !packed.overrun && gelf_getchdr(section, &packing)
                      ? unpack(image, packed, packing.ch_type, packing.ch_size)
                      : NULL;
    data->d_size = data->d_buf ? packing.ch_size : 0;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

void image_hide_section(Elf_Scn *section)
{
    gelf_update_shdr(section, &(GElf_Shdr){.sh_type = SHT_NOBITS});
}

Elf_Data *image_load_section(struct image *image, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
        return NULL;
    if (!image_load(image, header.sh_offset, header.sh_size)) {
        image_hide_section(section);
        return NULL;
    }
    Elf_Data *data = elf_getdata(section, NULL);
    if (data && header.sh_flags & SHF_COMPRESSED)
        unpack_section(image, section, &header, data);
    return data && data->d_buf ? data : NULL;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* What follows ".debug_" or ".zdebug_"; NULL for other sections. */
static const char *dwarf_part(const char *name)
{
    bool is_dwarf = text_starts_with(name, ".debug_") || text_starts_with(name, ".zdebug_");
    return is_dwarf ? strchr(name, '_') + 1 : NULL;
}

static bool is_table(const char *name, const GElf_Shdr *header)
{
    static const char *const wanted[] = {".plt",         ".iplt", ".rela.plt", ".rel.plt",
                                         ".gnu.version", ".note", NULL};
    if (dwarf_part(name))
        return false;
    return header->sh_size <= SMALL_SECTION || header->sh_type == SHT_SYMTAB ||
           header->sh_type == SHT_DYNSYM || header->sh_type == SHT_STRTAB ||
           starts_with_any(name, wanted);
}

void image_load_tables(struct image *image)
{
    if (image->has_tables)
        return;
    image->has_tables = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const char *name = describe(image, section, &header);
        if (*name && is_table(name, &header))
            image_load_section(image, section);
    }
}

/* GNU's older format is "ZLIB", a big-endian size, and the stream. */
static uint64_t take_gnu_header(struct cursor *packed)
{
    cursor_take(packed, strlen("ZLIB"));
    return be64toh(cursor_u64(packed));
}

static struct cursor contents_of(struct image *image, Elf_Scn *section)
{
    const Elf_Data *data = image_load_section(image, section);
    return data ? cursor_over(data->d_buf, data->d_size) : (struct cursor){0};
}

struct cursor image_debug_frame(struct image *image)
{
    if (image->sought_debug_frame)
        return image->debug_frame;
    image->sought_debug_frame = true;
    image->debug_frame = contents_of(image, image_find_section(image, ".debug_frame"));
    struct cursor packed = contents_of(image, image_find_section(image, ".zdebug_frame"));
    uint64_t size = take_gnu_header(&packed);
    const void *unpacked = size ? unpack(image, packed, ELFCOMPRESS_ZLIB, size) : NULL;
    if (unpacked)
        image->debug_frame = cursor_over(unpacked, size);
    return image->debug_frame;
}

/* libdw unpacks GNU's older format by itself. */
static bool load_dwarf_section(struct image *image, Elf_Scn *section, const char *name)
{
    struct cursor contents = contents_of(image, section);
    return contents.position &&
           (!text_starts_with(name, ".z") || may_unpack(image, take_gnu_header(&contents)));
}

void image_load_dwarf(struct image *image)
{
    /* A third of the bytes, and nothing that a profile or a watch asks about. */
    static const char *const unwanted[] = {"loc", "mac", "pub", "gnu_pub", "names", "frame", NULL};
    image_debug_frame(image); /* while it has a name */
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const char *name = describe(image, section, &header);
        const char *part = dwarf_part(name);
        /* libdw would open the link's path by itself, whatever lies there. */
        bool is_unwanted = strstr(name, "gnu_debugaltlink") || strstr(name, ".gnu.debuglto_") ||
                           (part && starts_with_any(part, unwanted));
        if (is_unwanted || (part && !load_dwarf_section(image, section, name)))
            image_hide_section(section);
    }
}
