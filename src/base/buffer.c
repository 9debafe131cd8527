#include "base/buffer.h"

#include "base/text.h"
#include "base/vector.h"

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

bool buffer_reserve(struct buffer *buffer, size_t extra)
{
    size_t wanted;
    if (__builtin_add_overflow(buffer->size, extra, &wanted))
        buffer->failed = true;
    if (!buffer->failed && wanted > buffer->capacity)
        buffer->failed = error_discard(vector_grow(&buffer->bytes, &buffer->capacity, wanted, 1));
    return !buffer->failed;
}

void buffer_append_zeros(struct buffer *buffer, size_t size)
{
    if (size == 0 || !buffer_reserve(buffer, size))
        return;
    memset(buffer->bytes + buffer->size, 0, size);
    buffer->size += size;
}

void buffer_append_format(struct buffer *buffer, const char *format, ...)
{
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    if (text)
        buffer_append_text(buffer, text);
    else
        buffer->failed = true;
}

const char *buffer_text(struct buffer *buffer)
{
    if (!buffer_reserve(buffer, 1))
        return "";
    buffer->bytes[buffer->size] = 0;
    return (const char *)buffer->bytes;
}
