/*
 * Joins deferred user call chains to their samples. The kernel writes such a chain when the task
 * returns to user mode, so a sample waits here for it, and to keep the order so does all after it.
 */
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "record/decoder.h"

/* All zeros is an empty queue. */
struct deferred_queue {
    struct held_record *oldest;
    struct held_record *newest;
    struct held_record *given; /* the record last given out */
    size_t held_bytes;
    struct hash_map chains; /* cookie to struct user_chain */
    VECTOR(uint64_t) joined;
};

void deferred_queue_deinit(struct deferred_queue *queue);

/* Whether the record must go through the queue. */
bool deferred_queue_wants(const struct deferred_queue *queue, const struct pevkit_record *record);
MUST_USE struct pevkit_error *deferred_queue_add(struct deferred_queue *queue,
                                                 const struct pevkit_record *record);

/*
 * Gives the oldest record if it is ready, valid until the next call. At the end, or when the queue
 * is full, a sample stops waiting and its stack is marked as cut.
 */
MUST_USE struct pevkit_error *deferred_queue_next(struct deferred_queue *queue,
                                                  const struct record_decoder *decoder, bool at_end,
                                                  struct pevkit_record *record, bool *found);
