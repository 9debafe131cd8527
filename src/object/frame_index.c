#include "object/frame_index.h"

#include "base/dwarf_number.h"
#include <dwarf.h>

enum {
    HEADER_SIZE = 12,
    FIELD_SIZE = 4, /* relative to the section */
    FIELD_FUNCTION = 0,
    FIELD_DESCRIPTION,
    FIELD_COUNT
};

struct frame_index frame_index_of(const struct object *object)
{
    /* The version and the encodings that every linker writes. */
    static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    GElf_Phdr segment = object_find_segment(object, PT_GNU_EH_FRAME);
    struct cursor cursor = object_bytes_at(object, segment.p_vaddr, HEADER_SIZE);
    const void *header = cursor_take(&cursor, sizeof usual_header + FIELD_SIZE);
    size_t count = cursor_u32(&cursor);
    if (!header || memcmp(header, usual_header, sizeof usual_header) != 0 ||
        HEADER_SIZE + count * FIELD_COUNT * FIELD_SIZE > segment.p_filesz)
        return (struct frame_index){0};
    return (struct frame_index){object, segment.p_vaddr, segment.p_offset + HEADER_SIZE, count};
}

static uint64_t field_of(const struct frame_index *index, size_t position, size_t field)
{
    uint64_t offset = index->entries_offset + (position * FIELD_COUNT + field) * FIELD_SIZE;
    const void *bytes = object_bytes(index->object, offset, FIELD_SIZE);
    struct cursor cursor = cursor_over(bytes, bytes ? FIELD_SIZE : 0);
    return index->base + read_integer(&cursor, FIELD_SIZE, true);
}

static size_t count_below(const struct frame_index *index, uint64_t address)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (field_of(index, middle, FIELD_FUNCTION) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t frame_index_next_start(const struct frame_index *index, uint64_t address)
{
    size_t position = count_below(index, address);
    return position < index->count ? field_of(index, position, FIELD_FUNCTION) : UINT64_MAX;
}

bool frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *description)
{
    size_t count = count_below(index, address + 1);
    if (count)
        *description = field_of(index, count - 1, FIELD_DESCRIPTION);
    return count > 0;
}
