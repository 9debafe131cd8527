/* Numbers as DWARF stores them. */
#pragma once

#include "base/cursor.h"

static inline uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    return value;
}

/* Any size but 1, 2, 4 or 8 bytes is an overrun. */
static inline uint64_t read_integer(struct cursor *cursor, size_t size, bool is_signed)
{
    switch (size) {
    case sizeof(uint8_t):
        return is_signed ? (uint64_t)(int8_t)cursor_u8(cursor) : cursor_u8(cursor);
    case sizeof(uint16_t):
        return is_signed ? (uint64_t)(int16_t)cursor_u16(cursor) : cursor_u16(cursor);
    case sizeof(uint32_t):
        return is_signed ? (uint64_t)(int32_t)cursor_u32(cursor) : cursor_u32(cursor);
    case sizeof(uint64_t):
        return cursor_u64(cursor);
    default:
        cursor_take(cursor, UINT64_MAX);
        return 0;
    }
}
