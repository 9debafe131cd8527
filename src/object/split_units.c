#include "object/split_units.h"

#include "base/cursor.h"
#include "base/text.h"
#include "object/libdw.h"

enum part {
    PART_INFO,
    PART_ABBREVIATIONS,
    PART_LINES,
    PART_STRING_OFFSETS,
    PART_RANGE_LISTS,
    PART_STRINGS,
    PART_ADDRESSES, /* the last two come from the binary */
    PART_RANGES,
    PART_COUNT
};

static const struct {
    char name[24];
    uint32_t column; /* in a package's index; 0 if units share the section */
} parts[PART_COUNT] = {
    {".debug_info.dwo", DW_SECT_INFO},
    {".debug_abbrev.dwo", DW_SECT_ABBREV},
    {".debug_line.dwo", DW_SECT_LINE},
    {".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
    {".debug_rnglists.dwo", DW_SECT_RNGLISTS},
    {".debug_str.dwo", 0},
    {".debug_addr.dwo", 0},
    {".debug_ranges.dwo", 0},
};

struct split_unit {
    uint64_t id;
    struct cursor parts[PART_COUNT];
    struct image *file; /* NULL for a package's */
    struct image *view;
    Dwarf *dwarf;
    Dwarf_Die entry; /* its `addr` is NULL if the half was not found */
};

static void close_half(struct split_unit *unit)
{
    if (unit->dwarf)
        libdw.dwarf_end(TAKE(unit->dwarf));
    image_destroy(TAKE(unit->view));
    image_destroy(TAKE(unit->file));
}

void split_units_deinit(struct split_units *units)
{
    hash_map_for_each(entry, &units->by_id) {
        close_half(entry->pointer);
        free(entry->pointer);
    }
    hash_map_deinit(&units->by_id);
    image_destroy(units->package);
}

static struct cursor section_from(struct image *image, const char *name, uint64_t offset)
{
    const Elf_Data *data = image_load_section(image, image_find_section(image, name));
    struct cursor bytes = data ? cursor_over(data->d_buf, data->d_size) : (struct cursor){0};
    if (data)
        cursor_take(&bytes, offset);
    return bytes;
}

/* An ELF file whose sections are the unit's parts, without copying them. */
static struct image *make_view(const struct split_unit *unit)
{
    struct view {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2 + PART_COUNT];
        char names[1 + PART_COUNT][sizeof parts->name];
    } file = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                     EV_CURRENT},
                         .e_type = ET_REL,
                         .e_version = EV_CURRENT,
                         .e_shoff = offsetof(struct view, sections),
                         .e_ehsize = sizeof file.header,
                         .e_shentsize = sizeof *file.sections,
                         .e_shnum = COUNT_OF(file.sections),
                         .e_shstrndx = 1 + PART_COUNT}};
    file.sections[1 + PART_COUNT] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                 .sh_offset = offsetof(struct view, names),
                                                 .sh_size = sizeof file.names};
    for (size_t i = 0; i < PART_COUNT; i++) {
        memcpy(file.names[1 + i], parts[i].name, sizeof parts->name);
        file.sections[1 + i] = (Elf64_Shdr){.sh_name = (uint32_t)((1 + i) * sizeof parts->name),
                                            .sh_type = SHT_PROGBITS,
                                            .sh_size = 1};
    }
    struct image *view = NULL;
    error_discard(image_from_memory(&file, sizeof file, &view));
    for (size_t i = 0; view && i < PART_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(view->elf, 1 + i), NULL);
        if (data) {
            data->d_buf = (void *)unit->parts[i].position;
            data->d_size = unit->parts[i].remaining;
        }
    }
    return view;
}

static bool has_id(Dwarf_CU *unit, uint8_t wanted_type, uint64_t *id)
{
    uint8_t type;
    return libdw.dwarf_cu_info(unit, NULL, &type, NULL, NULL, id, NULL, NULL) == 0 &&
           type == wanted_type;
}

static void open_half(struct split_unit *unit)
{
    unit->view = make_view(unit);
    unit->dwarf = unit->view ? libdw.dwarf_begin_elf(unit->view->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die entry;
    uint64_t id;
    for (Dwarf_CU *half = NULL; unit->dwarf && libdw.dwarf_get_units(unit->dwarf, half, &half, NULL,
                                                                     NULL, &entry, NULL) == 0;) {
        if (has_id(half, DW_UT_split_compile, &id) && id == unit->id) {
            unit->entry = entry;
            return;
        }
    }
    close_half(unit);
}

static void take_parts(struct split_unit *unit, struct image *file)
{
    for (size_t i = 0; i < PART_ADDRESSES; i++)
        unit->parts[i] = section_from(file, parts[i].name, 0);
}

static uint64_t item_of(struct cursor table, uint64_t index, size_t size)
{
    cursor_take_array(&table, index, size);
    return size == sizeof(uint64_t) ? cursor_u64(&table) : cursor_u32(&table);
}

/* The index is a hash table from a unit's id to a row of offsets and one of sizes. */
static void try_package(struct split_unit *unit, struct image *package)
{
    const uint32_t most_columns = 16;
    struct cursor index = section_from(package, ".debug_cu_index", sizeof(uint32_t));
    uint64_t columns = cursor_u32(&index);
    uint64_t rows = cursor_u32(&index);
    uint64_t slots = cursor_u32(&index);
    struct cursor ids = cursor_split(&index, slots * sizeof(uint64_t));
    struct cursor slot_rows = cursor_split(&index, slots * sizeof(uint32_t));
    uint64_t row = 0;
    for (uint64_t i = 0; i < slots && !index.overrun && columns <= most_columns; i++) {
        uint64_t slot = (unit->id + i * (unit->id >> 32 | 1)) & (slots - 1);
        uint64_t found = item_of(slot_rows, slot, sizeof(uint32_t));
        if (!found || item_of(ids, slot, sizeof(uint64_t)) == unit->id) {
            row = found;
            break;
        }
    }
    if (!row || row > rows)
        return;
    take_parts(unit, package);
    for (uint64_t column = 0; column < columns; column++) {
        for (size_t i = 0; i < PART_STRINGS; i++) {
            if (parts[i].column != item_of(index, column, sizeof(uint32_t)) ||
                !unit->parts[i].remaining)
                continue;
            cursor_take(&unit->parts[i], item_of(index, row * columns + column, sizeof(uint32_t)));
            unit->parts[i] = cursor_split(
                &unit->parts[i], item_of(index, (rows + row) * columns + column, sizeof(uint32_t)));
        }
    }
    open_half(unit);
}

/* Takes the path. */
static struct image *open_file(const struct file_place *place, char *taken)
{
    AUTO_FREE char *path = taken;
    AUTO_CLOSE int fd = path ? file_root_open(place->root, path) : -1;
    if (fd < 0 && path && place->root)
        fd = file_root_open(NULL, path);
    struct image *image = NULL;
    if (fd >= 0)
        error_discard(image_open(fd, &image));
    return image;
}

PRINTF_LIKE(3)
static void try_file(struct split_unit *unit, const struct file_place *place, const char *format,
                     ...)
{
    if (unit->entry.addr || !(unit->file = open_file(place, TEXT_FORMAT_ARGUMENTS(format))))
        return;
    take_parts(unit, unit->file);
    open_half(unit);
}

static Dwarf_Attribute *either(Dwarf_Die *entry, unsigned standard, unsigned extension,
                               Dwarf_Attribute *storage)
{
    return libdw.dwarf_attr(entry, standard, storage)
               ?: libdw.dwarf_attr(entry, extension, storage);
}

/* A relative build folder, as -ffile-prefix-map leaves, counts from ours or from the binary's. */
static void try_files(struct split_unit *unit, const struct file_place *place, Dwarf_Die *skeleton)
{
    Dwarf_Attribute storage;
    const char *name =
        libdw.dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &storage));
    const char *folder =
        libdw.dwarf_formstring(libdw.dwarf_attr(skeleton, DW_AT_comp_dir, &storage)) ?: ".";
    if (!name)
        return;
    int beside = (int)(basename(place->path) - place->path);
    try_file(unit, place, "%s/%s", name[0] == '/' ? "" : folder, name);
    try_file(unit, place, "%.*s%s/%s", beside, place->path, folder[0] == '/' ? "." : folder, name);
    try_file(unit, place, "%.*s%s", beside, place->path, basename(name));
}

static void take_binary_parts(struct split_unit *unit, struct image *image, Dwarf_Die *skeleton)
{
    Dwarf_Attribute storage;
    Dwarf_Word addresses = 0;
    Dwarf_Word ranges = 0;
    libdw.dwarf_formudata(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &storage),
                          &addresses);
    libdw.dwarf_formudata(libdw.dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &storage), &ranges);
    unit->parts[PART_ADDRESSES] = section_from(image, ".debug_addr", addresses);
    unit->parts[PART_RANGES] = section_from(image, ".debug_ranges", ranges);
}

Dwarf_Die split_units_contents(struct split_units *units, struct image *image,
                               const struct file_place *place, Dwarf_Die *skeleton)
{
    uint64_t id;
    if (!has_id(skeleton->cu, DW_UT_skeleton, &id))
        return *skeleton;
    struct split_unit *unit = hash_map_find_pointer(&units->by_id, id);
    if (!unit) {
        AUTO_FREE struct split_unit *added = calloc(1, sizeof *added);
        if (!added || error_discard(hash_map_put_pointer(&units->by_id, id, added)))
            return *skeleton;
        unit = TAKE(added);
        unit->id = id;
        take_binary_parts(unit, image, skeleton);
        if (!units->sought_package)
            units->package = open_file(place, text_format("%s.dwp", place->path));
        units->sought_package = true;
        if (units->package)
            try_package(unit, units->package);
        try_files(unit, place, skeleton);
    }
    return unit->entry.addr ? unit->entry : *skeleton;
}
