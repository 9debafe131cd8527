/* The records of one data section or pipe, in the order written, with compressed ones unpacked. */
#pragma once

#include "base/buffer.h"
#include "perfdata/framer.h"
#include "perfdata/input.h"

struct stream;

enum stream_ending {
    STREAM_WHOLE,
    STREAM_CUT,     /* it ends inside a record */
    STREAM_DAMAGED, /* what follows is not a record */
};

MUST_USE struct pevkit_error *stream_create(struct input_range range, struct record_pool *pool,
                                            size_t part_count, struct stream **stream);
void stream_destroy(struct stream *stream);

/* record->bytes is NULL at the end. A compressed record comes before those that it holds. */
MUST_USE struct pevkit_error *stream_next(struct stream *stream, struct framed_record *record);

/* Consumes bytes that follow a record without being part of it. `kept` may be NULL. */
MUST_USE struct pevkit_error *stream_take_payload(struct stream *stream, uint64_t size,
                                                  struct buffer *kept);

enum stream_ending stream_ending(const struct stream *stream);
uint64_t stream_bytes_read(const struct stream *stream);
