/* From a raw count and its times to a value and a state. */
#pragma once

#include "base/attributes.h"
#include <pevkit/count.h>

enum scaling {
    SCALE_BY_TIME,
    SCALE_BEYOND_SLACK, /* the two times come from different events, so they never quite agree */
    SCALE_NEVER,        /* it counts on one core type, and time on the others is no gap */
    SCALE_UNSUPPORTED,
    SCALE_UNKNOWN_COUNT, /* the kernel's number would be wrong, and we have no other */
};

void reading_settle_unusual(struct pevkit_reading *reading, enum scaling scaling);

/* Sets the value and the state from the rest. */
static inline void reading_settle(struct pevkit_reading *reading, enum scaling scaling)
{
    reading->value = reading->raw;
    reading->state = PEVKIT_EXACT;
    if (UNLIKELY(scaling != SCALE_BY_TIME || reading->running_ns != reading->enabled_ns ||
                 reading->running_ns == 0))
        reading_settle_unusual(reading, scaling);
}

/* Clocks read in user space and by the kernel may disagree by a little, in either direction. */
static inline uint64_t time_since(uint64_t now, uint64_t earlier)
{
    return (int64_t)(now - earlier) > 0 ? now - earlier : 0;
}
