/*
 * Puts records from several rings, or from a file, in time order. One thread uses an order.
 *
 * A round is one pass over every ring. A ring read early in a round may still gain a record older
 * than one seen later in it, so a round releases only up to the previous round's newest time.
 * Records with equal times keep the order in which they were added.
 */
#pragma once

#include "record/block.h"

struct record_order;

/* While more than `window_bytes` of blocks wait, the oldest records are released early. */
MUST_USE struct pevkit_error *record_order_create(size_t window_bytes, struct record_order **order);
void record_order_destroy(struct record_order *order);
DEFINE_AUTO_POINTER(record_order)

/* Queues a record that lies in `block`. The order takes a reference of its own to the block. */
MUST_USE struct pevkit_error *record_order_add(struct record_order *order,
                                               struct record_block *block,
                                               const struct perf_event_header *bytes,
                                               uint64_t time);

void record_order_end_round(struct record_order *order);

/* Releases all that waits now, for when no older record can come. More may be added later. */
void record_order_release_all(struct record_order *order);

/* The oldest released record, valid until the next call of this function; NULL if there is none. */
const struct perf_event_header *record_order_next(struct record_order *order);

/* True while the window is exceeded. */
bool record_order_is_full(const struct record_order *order);

/* How many records were given out after a newer one, because they were added too late. */
uint64_t record_order_late_count(const struct record_order *order);
