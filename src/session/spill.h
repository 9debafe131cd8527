/*
 * Extends small rings into ordinary memory, where records wait packed until the reader wants them.
 *
 * Any number of threads lift records out of a ring, and none locks it: a lifter copies a stretch,
 * and then claims it by moving the ring's tail. So one that is preempted holds up no other.
 */
#pragma once

#include "record/decoder.h"
#include "session/ring_set.h"

enum {
    SPILL_BYTES = 256 << 20
};

struct spill;

/* From now on the rings are read only through the spill. They and the decoder must outlive it. */
MUST_USE struct pevkit_error *spill_create(struct ring_set *rings,
                                           const struct record_decoder *decoder, size_t capacity,
                                           struct spill **spill);
void spill_destroy(struct spill *spill);
DEFINE_AUTO_POINTER(spill)

/* The watermark for a ring that is to be lifted from. */
size_t spill_watermark(size_t ring_bytes, size_t sample_bytes);

/* How full the ring was when its newest record was first seen. */
size_t spill_last_fill(const struct spill *spill, size_t ring_index);

/* What one thread needs to lift. */
struct lifter;

MUST_USE struct pevkit_error *lifter_create(struct spill *spill, struct lifter **lifter);
void lifter_destroy(struct lifter *lifter);
DEFINE_AUTO_POINTER(lifter)

/* Empties a ring, and now and then makes a round. Never waits. True if the reader should wake. */
bool lifter_answer(struct lifter *lifter, size_t ring_index);

enum spilled_kind {
    SPILLED_NOTHING,
    SPILLED_RECORDS,
    SPILLED_ROUND_END,
    SPILLED_LAST_ROUND_END,
};

/* Empties every ring, and marks the round's end as `end`. False if the spill is too full. */
MUST_USE bool lifter_make_round(struct lifter *lifter, enum spilled_kind end);

/* The rest is for one reader at a time. */
bool spill_has_rounds(const struct spill *spill);

/* Whether a lifter has found no room since the last round. Its full ring will wake nobody. */
bool spill_has_refused(const struct spill *spill);

struct spilled {
    enum spilled_kind kind;
    size_t ring_index;
    struct ring records; /* not mapped; valid until the next call */
};

MUST_USE struct pevkit_error *spill_next(struct spill *spill, struct spilled *next);
