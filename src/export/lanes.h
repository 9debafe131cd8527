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
    /* Each capture's earliest time, by its first source, since merged ones all start at 0. */
    VECTOR(uint64_t) origins;
    VECTOR(uint32_t) last_names; /* for each of the profile's threads, itself under its last name */
    uint64_t sample_ns;          /* the usual time between a running thread's samples */
};

/* The view's event may be NO_ID, for no lanes. */
MUST_USE struct pevkit_error *lanes_build(struct lanes *lanes, const struct view *view);
void lanes_deinit(struct lanes *lanes);
DEFINE_AUTO_VALUE(lanes)

/* Fills only the origins and the last names. */
MUST_USE struct pevkit_error *lanes_survey(struct lanes *lanes,
                                           const struct pevkit_profile *profile);

static inline uint64_t lanes_origin(const struct lanes *lanes, const struct pevkit_profile *profile,
                                    uint32_t thread)
{
    return lanes->origins
        .items[profile_thread_key(profile, &profile->threads.items[thread]).capture];
}
