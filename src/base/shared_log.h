/*
 * A queue of entries from many threads to one. Writers take no lock and allocate nothing, so one
 * that is preempted holds up only the reader. Memory is used only for what waits.
 */
#pragma once

#include "base/error.h"
#include <stdatomic.h>

/* All zeros may be deinitialised. */
struct shared_log {
    uint8_t *bytes;
    size_t capacity;
    size_t mapped;
    _Atomic uint64_t reserved;
    _Atomic uint64_t consumed;
};

/* `capacity` is whole megabytes. Room comes back a megabyte at a time, so it is at least two. */
MUST_USE struct pevkit_error *shared_log_init(struct shared_log *log, size_t capacity,
                                              size_t largest_entry);
void shared_log_deinit(struct shared_log *log);

/* Takes the next place, aligned to 8, or gives NULL if the log is full. It must be published. */
void *shared_log_reserve(struct shared_log *log, size_t size);
void shared_log_publish(void *entry);

/* The oldest entry, for which this waits if it is only reserved; or NULL if there is none. */
const void *shared_log_peek(struct shared_log *log);
/* Removes the entry that was peeked at. */
void shared_log_pop(struct shared_log *log);
