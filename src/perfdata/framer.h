/*
 * Cuts a stream of bytes into whole, aligned records. Most stay where they are. One that spans two
 * blocks or lies at an odd address is copied.
 */
#pragma once

#include "base/cursor.h"
#include "record/block.h"

/* A record and the block that it lies in, valid until the next one is asked for. */
struct framed_record {
    const struct perf_event_header *bytes;
    struct record_block *block;
};

/* All zeros, with a pool, is a framer that waits for bytes. */
struct framer {
    struct record_pool *pool;
    struct record_block *block; /* holds `unread` */
    struct cursor unread;
    struct record_block *copies;
    size_t copied; /* how much of an unfinished record lies at the end of `copies` */
    bool damaged;  /* a record was smaller than its own header */
};

void framer_deinit(struct framer *framer);

/* Goes on with a block's bytes from `offset`, once the earlier ones are used up. */
void framer_feed(struct framer *framer, struct record_block *block, size_t offset);

/* record->bytes is NULL if more bytes are needed, or if the stream is damaged. */
MUST_USE struct pevkit_error *framer_next(struct framer *framer, struct framed_record *record);

/* The header of the unfinished record, if that much of it has come. */
const struct perf_event_header *framer_unfinished(const struct framer *framer);
