#include "unwind/frame_entry.h"

#include "base/dwarf_number.h"
#include <dwarf.h>

enum {
    LONGEST_DESCRIPTION = 1 << 20,
    LONGEST_COMMON_ENTRY = 1024, /* it is read again for each of its functions */
    ADDRESS_SIZE = 8,
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
};

static bool is_debug_frame(const struct frame_section *section)
{
    return section->debug_frame.remaining > 0;
}

static struct cursor bytes_at(const struct frame_section *section, uint64_t place, uint64_t size)
{
    if (!is_debug_frame(section))
        return object_bytes_at(section->object, place, size);
    struct cursor rest = section->debug_frame;
    cursor_take(&rest, place);
    return cursor_split(&rest, size);
}

static uint64_t place_of(const struct frame_bytes *bytes)
{
    return bytes->end - bytes->cursor.remaining;
}

static uint64_t refuse(struct cursor *cursor)
{
    cursor_take(cursor, UINT64_MAX);
    return 0;
}

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    bool is_signed = encoding & DW_EH_PE_signed;
    unsigned format = encoding & ENCODING_FORMAT & ~DW_EH_PE_signed;
    if (format == DW_EH_PE_uleb128)
        return read_leb128(cursor, is_signed);
    return read_integer(cursor, format == DW_EH_PE_absptr ? ADDRESS_SIZE : 1U << (format - 1),
                        is_signed);
}

uint64_t frame_address_read(const struct frame_section *section, struct frame_bytes *bytes,
                            uint8_t encoding, uint64_t function)
{
    uint64_t base = 0;
    switch (encoding & ENCODING_BASE) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_pcrel:
        base = place_of(bytes);
        break;
    case DW_EH_PE_textrel:
        base = section->text_address;
        break;
    case DW_EH_PE_datarel:
        base = section->data_address;
        break;
    case DW_EH_PE_funcrel:
        base = function;
        break;
    case DW_EH_PE_aligned:
        cursor_take(&bytes->cursor, -place_of(bytes) % ADDRESS_SIZE);
        break;
    default:
        return refuse(&bytes->cursor);
    }
    uint64_t address = base + read_number(&bytes->cursor, encoding);
    if (!(encoding & DW_EH_PE_indirect))
        return address;
    struct cursor slot = object_bytes_at(section->object, address, ADDRESS_SIZE);
    return slot.remaining ? cursor_u64(&slot) : refuse(&bytes->cursor);
}

struct extent {
    uint64_t place; /* after the length */
    uint64_t size;
    bool is_64_bit;
};

static struct extent read_extent(const struct frame_section *section, uint64_t place)
{
    struct cursor length = bytes_at(section, place, sizeof(uint32_t));
    struct extent extent = {place + sizeof(uint32_t), cursor_u32(&length), false};
    if (extent.size != UINT32_MAX)
        return extent;
    length = bytes_at(section, extent.place, sizeof(uint64_t));
    return (struct extent){extent.place + sizeof(uint64_t), cursor_u64(&length), true};
}

bool frame_entry_skip(const struct frame_section *section, uint64_t *place)
{
    struct extent extent = read_extent(section, *place);
    /* Padding may lie between the parts of a .debug_frame. */
    bool goes_on = is_debug_frame(section) ? *place < section->debug_frame.remaining : extent.size;
    return goes_on && extent.place > *place &&
           !__builtin_add_overflow(extent.place, extent.size, place);
}

#define IS_COMMON UINT64_MAX

/* Gives what follows the length and the id, and the place of the entry's common entry. */
static bool open_entry(const struct frame_section *section, uint64_t place, uint64_t longest,
                       struct frame_bytes *body, uint64_t *common)
{
    struct extent extent = read_extent(section, place);
    if (extent.size > longest)
        return false;
    *body = (struct frame_bytes){bytes_at(section, extent.place, extent.size),
                                 extent.place + extent.size};
    if (is_debug_frame(section)) {
        *common = extent.is_64_bit ? cursor_u64(&body->cursor) : cursor_u32(&body->cursor);
        if (!extent.is_64_bit && *common == UINT32_MAX)
            *common = IS_COMMON;
    } else {
        /* BOLT leaves some common entries after their functions. */
        uint64_t distance = read_integer(&body->cursor, sizeof(uint32_t), true);
        *common = distance ? extent.place - distance : IS_COMMON;
    }
    return !body->cursor.overrun;
}

/* After a "z" the data has a length, so that an unknown letter and all after it can be left. */
static bool read_augmentation(const char *letters, struct frame_bytes *body,
                              struct frame_entry *entry)
{
    bool has_length = *letters == 'z';
    struct frame_bytes data = {0};
    if (has_length)
        data.cursor = cursor_split(&body->cursor, read_leb128(&body->cursor, false));
    data.end = place_of(body);
    for (letters += has_length; *letters; letters++) {
        if (*letters == 'R') {
            entry->pointer_encoding = cursor_u8(&data.cursor);
        } else if (*letters == 'L') {
            cursor_u8(&data.cursor);
        } else if (*letters == 'P') {
            uint8_t encoding = cursor_u8(&data.cursor) & (uint8_t)~DW_EH_PE_indirect;
            frame_address_read(&(struct frame_section){0}, &data, encoding, 0);
        } else if (*letters == 'S') {
            entry->is_signal = true;
        } else if (*letters != 'B' && *letters != 'G') { /* arm64's second key and tagged stack */
            return has_length && !data.cursor.overrun;
        }
    }
    return !data.cursor.overrun;
}

static bool read_common_entry(const struct frame_section *section, uint64_t place,
                              struct frame_entry *entry, bool *has_augmentation)
{
    struct frame_bytes *body = &entry->initial_instructions;
    struct cursor *cursor = &body->cursor;
    uint64_t common;
    if (!open_entry(section, place, LONGEST_COMMON_ENTRY, body, &common) || common != IS_COMMON)
        return false;
    uint8_t version = cursor_u8(cursor);
    const char *letters = cursor_string(cursor);
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (version == 4 && cursor_u8(cursor) != ADDRESS_SIZE)
        return false;
    if (version == 4 && cursor_u8(cursor) != 0) /* the size of a segment selector */
        return false;
    entry->code_unit = read_leb128(cursor, false);
    entry->data_unit = read_leb128(cursor, true);
    entry->return_column = version == 1 ? cursor_u8(cursor) : read_leb128(cursor, false);
    *has_augmentation = *letters == 'z';
    return read_augmentation(letters, body, entry) && !cursor->overrun;
}

bool frame_entry_read(const struct frame_section *section, uint64_t place,
                      struct frame_entry *entry)
{
    *entry = (struct frame_entry){.pointer_encoding = DW_EH_PE_absptr};
    struct frame_bytes *body = &entry->instructions;
    uint64_t common;
    bool has_augmentation;
    if (!open_entry(section, place, LONGEST_DESCRIPTION, body, &common) || common == IS_COMMON ||
        !read_common_entry(section, common, entry, &has_augmentation))
        return false;
    entry->start = frame_address_read(section, body, entry->pointer_encoding, 0);
    entry->size = read_number(&body->cursor, entry->pointer_encoding);
    if (has_augmentation)
        cursor_take(&body->cursor, read_leb128(&body->cursor, false));
    return !body->cursor.overrun;
}
