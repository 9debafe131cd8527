/*
 * The one way to parse binary data. A read past the end gives zeros and sets `overrun`, so a
 * parser checks once, after a run of reads. Values are in this machine's byte order.
 */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *position;
    size_t remaining;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.position = bytes, .remaining = size};
}

/* Steps over `size` bytes and returns where they start, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor->remaining)) {
        cursor->remaining = 0;
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *start = cursor->position;
    cursor->position = size ? start + size : start; /* not even 0 may be added to NULL */
    cursor->remaining -= size;
    return start;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A cursor over the next `size` bytes, which `cursor` steps over. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    const void *start = cursor_take(cursor, size);
    return start ? cursor_over(start, size) : (struct cursor){.overrun = true};
}

static inline void cursor_copy(struct cursor *cursor, void *destination, size_t size)
{
    const void *start = cursor_take(cursor, size);
    if (LIKELY(start))
        memcpy(destination, start, size);
    else
        memset(destination, 0, size);
}

#define DEFINE_CURSOR_READ(name, type)                                                             \
    static inline type name(struct cursor *cursor)                                                 \
    {                                                                                              \
        type value;                                                                                \
        cursor_copy(cursor, &value, sizeof value);                                                 \
        return value;                                                                              \
    }

DEFINE_CURSOR_READ(cursor_u8, uint8_t)
DEFINE_CURSOR_READ(cursor_u16, uint16_t)
DEFINE_CURSOR_READ(cursor_u32, uint32_t)
DEFINE_CURSOR_READ(cursor_u64, uint64_t)

/* Steps over a NUL-terminated string and returns it; "" if it has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length =
        cursor->remaining ? strnlen((const char *)cursor->position, cursor->remaining) : 0;
    const char *text = cursor_take(cursor, length + 1);
    return text ? text : "";
}
