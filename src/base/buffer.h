/*
 * Builds bytes or text. A failed allocation is remembered and later appends do nothing, so a
 * writer checks once, with buffer_status(). All zeros is an empty buffer.
 */
#pragma once

#include "base/error.h"
#include <stdint.h>

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_deinit(struct buffer *buffer);
DEFINE_AUTO_VALUE(buffer)

/* Makes room for `extra` more bytes without changing the size. */
bool buffer_reserve(struct buffer *buffer, size_t extra);

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0 || (buffer->capacity - buffer->size < size && !buffer_reserve(buffer, size)))
        return;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

static inline void buffer_append_u32(struct buffer *buffer, uint32_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

static inline void buffer_append_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

/* Without the terminating NUL. */
static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_zeros(struct buffer *buffer, size_t size);
PRINTF_LIKE(2) void buffer_append_format(struct buffer *buffer, const char *format, ...);

/* The contents as a string, valid until the next append; "" after a failure. */
const char *buffer_text(struct buffer *buffer);

static inline struct pevkit_error *buffer_status(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}
