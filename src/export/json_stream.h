/* JSON that is too large to build as values: names go through jansson once, and numbers by hand. */
#pragma once

#include "base/json.h"
#include "base/string_table.h"
#include "base/text.h"

/* All zeros but for `out`. */
struct json_stream {
    FILE *out;
    struct buffer pending;
    struct string_table quoted;
};

void json_stream_deinit(struct json_stream *stream);
DEFINE_AUTO_VALUE(json_stream)

/* The text as a JSON string, which lasts as long as the stream. */
MUST_USE struct pevkit_error *json_stream_quote(struct json_stream *stream, const char *text,
                                                const char **quoted);

/* Appends JSON as it stands. */
static inline void json_stream_put(struct json_stream *stream, const char *json)
{
    buffer_append_text(&stream->pending, json);
}

/* Appends `before`, and the number divided by ten to the power of `decimals`. */
void json_stream_number(struct json_stream *stream, const char *before, uint64_t number,
                        unsigned decimals);

/* Writes what is pending, if there is much of it or `is_last` is set. */
MUST_USE struct pevkit_error *json_stream_flush(struct json_stream *stream, bool is_last);
