/* An event set that follows one session after another, as `stat` and `compare` share it. */
#pragma once

#include "base/error.h"
#include <pevkit.h>

enum {
    COUNTING_UPKEEP_MS = 250
};

/* An event that the machine lacks will read as unsupported. */
MUST_USE struct pevkit_error *counting_create_set(struct pevkit_set **set);

/* Call it that often: without root, switch records pile up until the set is read. */
MUST_USE struct pevkit_error *counting_keep_up(struct pevkit_set *set);

/* Call it before the session is destroyed, with the run's error, which it passes on. */
MUST_USE struct pevkit_error *counting_leave_session(struct pevkit_set *set,
                                                     struct pevkit_error *error);
