/*
 * Moves records out of rings, and gives them back in time order.
 *
 * The two ends meet only in a chain of blocks, without a lock, so a slow reader never holds up the
 * emptying of the rings. Any thread may drain; one thread at a time reads.
 */
#pragma once

#include "record/decoder.h"
#include "session/spill.h"

struct collector;

/* The rings, their spill if they have one, and the decoder must outlive the collector. */
MUST_USE struct pevkit_error *collector_create(struct ring_set *rings, struct spill *spill,
                                               const struct record_decoder *decoder,
                                               struct collector **collector);
void collector_destroy(struct collector *collector);

/* Empties every ring, which makes one round. Gives the bytes that were kept. */
MUST_USE struct pevkit_error *collector_drain(struct collector *collector, size_t *kept);

/* What the kernel has counted as lost from one ring, ever, and the event to name for it. */
struct ring_loss {
    uint64_t count;
    const struct pevkit_event_info *event;
    uint64_t id;
    uint64_t time; /* of the count */
};

/*
 * For when the events have stopped: drains, adds LOST records for the part of each ring's loss that
 * the kernel has not reported, and releases everything. `losses` is in the order of the rings.
 */
MUST_USE struct pevkit_error *collector_flush(struct collector *collector,
                                              const struct ring_loss *losses);

/* Whether some ring's last batch left no room for a record of this size. */
bool collector_ended_full(struct collector *collector, size_t record_size);

/* The bytes that have been drained and not yet taken into the order. */
size_t collector_backlog(const struct collector *collector);

/* For the reader: whether a round has been drained that it has not taken in. */
bool collector_has_rounds(const struct collector *collector);

/* Gives the next released record and its ring's CPU, or NULL. It is valid until the next call. */
MUST_USE struct pevkit_error *collector_next(struct collector *collector,
                                             const struct perf_event_header **bytes, uint32_t *cpu);
