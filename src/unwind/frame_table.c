#include "unwind/frame_table.h"

enum {
    HEADER_START_SIZE = 12 /* of .eh_frame_hdr: a version, three encodings, where .eh_frame is */
};

void frame_table_deinit(struct frame_table *table)
{
    vector_deinit(&table->functions);
}

static int compare_functions(const void *left, const void *right)
{
    const struct listed_function *a = left;
    const struct listed_function *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->place, b->place);
}

static struct pevkit_error *list_functions(struct frame_table *table, uint64_t first, uint64_t size)
{
    uint64_t place = first;
    bool is_sorted = true;
    while (place - first < size) {
        struct frame_entry entry;
        /* A function that the linker dropped is left at address 0. */
        if (frame_entry_read(&table->section, place, &entry) && entry.start && entry.size) {
            is_sorted &=
                !table->functions.count || vector_last(&table->functions).start <= entry.start;
            TRY(vector_push(&table->functions, (struct listed_function){entry.start, place}));
        }
        if (!frame_entry_skip(&table->section, &place))
            break;
    }
    if (!is_sorted)
        vector_sort(&table->functions, compare_functions);
    return NULL;
}

static GElf_Shdr section_header(const struct object *object, const char *name)
{
    GElf_Shdr header;
    return gelf_getshdr(object_find_section(object, name), &header) ? header : (GElf_Shdr){0};
}

/* For a file without section headers, whose table then ends with an empty entry. */
static struct pevkit_error *list_from_segment(struct frame_table *table, uint64_t largest)
{
    const struct object *object = table->section.object;
    uint64_t address = object_find_segment(object, PT_GNU_EH_FRAME).p_vaddr;
    struct frame_bytes header = {object_bytes_at(object, address, HEADER_START_SIZE),
                                 address + HEADER_START_SIZE};
    uint8_t version = cursor_u8(&header.cursor);
    uint8_t encoding = cursor_u8(&header.cursor);
    cursor_u16(&header.cursor);
    struct frame_section bases = {object, .data_address = address};
    uint64_t first = frame_address_read(&bases, &header, encoding, 0);
    return version == 1 && !header.cursor.overrun ? list_functions(table, first, largest) : NULL;
}

static struct pevkit_error *list_eh_frame(struct frame_table *table)
{
    const struct object *object = table->section.object;
    table->is_listed = true;
    /* Many segments can give the same bytes, and so a table far larger than its file. */
    uint64_t largest = object_file_size(object);
    GElf_Shdr frames = section_header(object, ".eh_frame");
    if (!frames.sh_size)
        return list_from_segment(table, largest);
    object_bytes(object, frames.sh_offset, frames.sh_size); /* in one step, as all will be read */
    return list_functions(table, frames.sh_addr, MINIMUM(frames.sh_size, largest));
}

struct pevkit_error *frame_table_open_eh_frame(struct frame_table *table,
                                               const struct object *object)
{
    table->section =
        (struct frame_section){object, .text_address = section_header(object, ".text").sh_addr,
                               .data_address = section_header(object, ".got").sh_addr};
    table->index = frame_index_of(object);
    return table->index.count ? NULL : list_eh_frame(table);
}

struct pevkit_error *frame_table_uncover(struct frame_table *table, uint64_t address)
{
    uint64_t place;
    struct frame_entry entry;
    bool may_be_hidden = !table->is_listed && frame_index_find(&table->index, address, &place) &&
                         frame_entry_read(&table->section, place, &entry) && !entry.size;
    return may_be_hidden ? list_eh_frame(table) : NULL;
}

struct pevkit_error *frame_table_open_debug_frame(struct frame_table *table, struct object *object)
{
    table->section = (struct frame_section){object, .debug_frame = object_debug_frame(object)};
    return list_functions(table, 0, table->section.debug_frame.remaining);
}

static bool find_listed(const struct frame_table *table, uint64_t address, uint64_t *place)
{
    size_t low = 0;
    for (size_t high = table->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->functions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        *place = table->functions.items[low - 1].place;
    return low > 0;
}

static bool covers(const struct frame_table *table, uint64_t place, uint64_t address,
                   struct frame_entry *entry)
{
    return frame_entry_read(&table->section, place, entry) && address >= entry->start &&
           address - entry->start < entry->size;
}

bool frame_table_find(const struct frame_table *table, uint64_t address, struct frame_entry *entry)
{
    uint64_t place;
    return (frame_index_find(&table->index, address, &place) &&
            covers(table, place, address, entry)) ||
           (find_listed(table, address, &place) && covers(table, place, address, entry));
}
