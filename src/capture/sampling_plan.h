/* Chooses the rate and the size of the stack copy, so that the ring outlasts a late reader. */
#pragma once

#include "base/notices.h"

enum {
    USUAL_COPY = 32 * 1024,
    GENEROUS_COPY = 62 * 1024,
    LARGEST_STACK_COPY = 65528 /* the kernel's limit */
};

/* Members that the user left at 0 are chosen. */
struct sampling_plan {
    uint64_t frequency;
    size_t stack_bytes;
    bool in_bursts; /* some event samples each hit, however fast they come */
};

/* `event_count` events each sample at the plan's frequency into one ring. */
MUST_USE struct pevkit_error *sampling_plan_fit(struct sampling_plan *plan, size_t ring_bytes,
                                                size_t event_count, struct pevkit_notices *notices);
