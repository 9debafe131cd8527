/*
 * Memory that records wait in. Blocks are counted references and go back to their pool, so a steady
 * stream allocates nothing. Any thread may take, fill and release a block.
 */
#pragma once

#include "base/vector.h"
#include "record/decoder.h"
#include <stdatomic.h>

enum {
    RECORD_SIZE_LIMIT = UINT16_MAX,
    RECORD_BLOCK_SIZE = 256 << 10,
};

struct record_pool;

struct timed_record {
    uint64_t time;
    const struct perf_event_header *bytes;
};

struct record_block {
    size_t size; /* how much of `bytes` is filled */
    atomic_size_t references;
    struct record_pool *pool;
    struct record_block *next; /* for the use of whoever holds the block */
    /* The next two belong to the order that the block's records were added to. */
    VECTOR(struct timed_record) records;
    size_t waiting_runs;
    _Alignas(8) uint8_t bytes[RECORD_BLOCK_SIZE];
};

MUST_USE struct pevkit_error *record_pool_create(struct record_pool **pool);
/* Only after every block is released, and so after the order that holds them is destroyed. */
void record_pool_destroy(struct record_pool *pool);
DEFINE_AUTO_POINTER(record_pool)

/* Gives an empty block, with one reference. */
MUST_USE struct pevkit_error *record_pool_take(struct record_pool *pool,
                                               struct record_block **block);

static inline struct record_block *record_block_retain(struct record_block *block)
{
    atomic_fetch_add_explicit(&block->references, 1, memory_order_relaxed);
    return block;
}

/* Accepts NULL. */
void record_block_release(struct record_block *block);

/*
 * Copies a record, less the unused part of a sample's user stack, and gives the room that it took,
 * or 0 if there is too little. Both are aligned to 8, and the copy may overlap it from below.
 */
size_t record_copy_trimmed(const struct record_decoder *decoder,
                           const struct perf_event_header *bytes, uint8_t *copy, size_t room);

/* Appends a record, trimmed. NULL if the block is full; an empty one has room for any record. */
const struct perf_event_header *record_block_copy(struct record_block *block,
                                                  const struct record_decoder *decoder,
                                                  const struct perf_event_header *bytes);
