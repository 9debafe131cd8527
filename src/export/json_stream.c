#include "export/json_stream.h"

enum {
    WRITE_SIZE = 128 << 10
};

void json_stream_deinit(struct json_stream *stream)
{
    buffer_deinit(&stream->pending);
    string_table_deinit(&stream->quoted);
}

struct pevkit_error *json_stream_quote(struct json_stream *stream, const char *text,
                                       const char **quoted)
{
    json_auto_t *value = json_text(text);
    AUTO_FREE char *json = json_serialize(value, JSON_ENCODE_ANY);
    TRY_ALLOC(json);
    return string_table_keep(&stream->quoted, json, quoted);
}

void json_stream_number(struct json_stream *stream, const char *before, uint64_t number,
                        unsigned decimals)
{
    char digits[32];
    char *first = digits + sizeof digits;
    for (unsigned place = 0; number || place <= decimals; place++, number /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + number % 10);
    }
    json_stream_put(stream, before);
    buffer_append(&stream->pending, first, (size_t)(digits + sizeof digits - first));
}

struct pevkit_error *json_stream_flush(struct json_stream *stream, bool is_last)
{
    if (stream->pending.size >= WRITE_SIZE || (is_last && stream->pending.size)) {
        fwrite(stream->pending.bytes, 1, stream->pending.size, stream->out);
        stream->pending.size = 0;
    }
    return buffer_status(&stream->pending);
}
