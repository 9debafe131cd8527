/* As much of the protocol buffer encoding as pprof needs, and the gzip around it. */
#pragma once

#include "base/buffer.h"

static inline void wire_varint(struct buffer *out, uint64_t value)
{
    if (out->capacity - out->size < 10 && !buffer_reserve(out, 10))
        return;
    for (; value >= 0x80; value >>= 7)
        out->bytes[out->size++] = (uint8_t)(value | 0x80);
    out->bytes[out->size++] = (uint8_t)value;
}

/* Zero is left out, since it is what a reader assumes. */
static inline void wire_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    wire_varint(out, field << 3);
    wire_varint(out, value);
}

static inline void wire_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    wire_varint(out, field << 3 | 2);
    wire_varint(out, size);
    buffer_append(out, bytes, size);
}

/* Appends a message or a packed list, and empties it for the next. */
static inline void wire_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    wire_bytes(out, field, inner->bytes, inner->size);
    out->failed |= inner->failed;
    inner->size = 0;
}

MUST_USE struct pevkit_error *wire_write_gzip(const struct buffer *message, FILE *out);
