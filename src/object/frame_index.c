#include "object/frame_index.h"

#include <dwarf.h>

enum {
    ENTRY_SIZE = 8 /* a function and its frame description, each relative to the section */
};

struct frame_index frame_index_of(const struct object *object)
{
    /* The version and the encodings that every linker writes. */
    static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    Elf_Scn *section = object_find_section(object, ".eh_frame_hdr");
    const Elf_Data *data = object_section_data(object, section);
    GElf_Shdr section_header;
    if (!data || !gelf_getshdr(section, &section_header))
        return (struct frame_index){0};
    struct cursor cursor = cursor_over(data->d_buf, data->d_size);
    const void *header = cursor_take(&cursor, sizeof usual_header + sizeof(uint32_t));
    size_t count = cursor_u32(&cursor);
    const uint8_t *entries = cursor_take_array(&cursor, count, ENTRY_SIZE);
    if (cursor.overrun || !header || memcmp(header, usual_header, sizeof usual_header) != 0)
        return (struct frame_index){0};
    return (struct frame_index){section_header.sh_addr, entries, count};
}

static uint64_t start_of(const struct frame_index *index, size_t position)
{
    struct cursor entry = cursor_over(index->entries + position * ENTRY_SIZE, ENTRY_SIZE);
    return index->base + (uint64_t)(int64_t)(int32_t)cursor_u32(&entry);
}

static size_t count_below(const struct frame_index *index, uint64_t address)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (start_of(index, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t frame_index_next_start(const struct frame_index *index, uint64_t address)
{
    size_t position = count_below(index, address);
    return position < index->count ? start_of(index, position) : UINT64_MAX;
}

uint64_t frame_index_last_start(const struct frame_index *index, uint64_t address)
{
    size_t count = count_below(index, address + 1);
    return count ? start_of(index, count - 1) : UINT64_MAX;
}
