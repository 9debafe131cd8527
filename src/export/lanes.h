/* One event's timeline, thread by thread, for the formats that show time. */
#pragma once

#include "export/view.h"

struct lane {
    uint32_t thread;                               /* under its last name */
    VECTOR(const struct profile_moment *) moments; /* by their starts */
};

/* All zeros is empty. */
struct lanes {
    VECTOR(struct lane) list;
    VECTOR(uint64_t)
    origins;            /* each source's earliest time, since merged recordings all start at 0 */
    uint64_t sample_ns; /* the usual time between a running thread's samples */
};

/* The view's event may be NO_ID, for no lanes. */
MUST_USE struct pevkit_error *lanes_build(struct lanes *lanes, const struct view *view);
void lanes_deinit(struct lanes *lanes);
DEFINE_AUTO_VALUE(lanes)

/* Fills only the origins. */
MUST_USE struct pevkit_error *lanes_find_origins(struct lanes *lanes,
                                                 const struct pevkit_profile *profile);

static inline uint64_t lanes_origin(const struct lanes *lanes, const struct pevkit_profile *profile,
                                    uint32_t thread)
{
    return lanes->origins.items[profile->threads.items[thread].source];
}
