#include "cli/counting.h"

struct pevkit_error *counting_create_set(struct pevkit_set **set)
{
    struct pevkit_set_options options = {.size = sizeof options, .keep_unsupported = true};
    return pevkit_set_create(&options, set);
}

struct pevkit_error *counting_keep_up(struct pevkit_set *set)
{
    /* A read interrupts the target, and a set that took no fallback has no records. */
    if (!pevkit_notices_get(pevkit_set_notices(set), 0))
        return NULL;
    AUTO_FREE struct pevkit_reading *readings = calloc(pevkit_set_size(set), sizeof *readings);
    TRY_ALLOC(readings);
    return pevkit_set_read(set, readings);
}

struct pevkit_error *counting_leave_session(struct pevkit_set *set, struct pevkit_error *error)
{
    if (pevkit_set_is_running(set))
        error_discard(pevkit_set_stop(set, NULL));
    if (!error)
        return pevkit_set_detach(set);
    error_discard(pevkit_set_detach(set));
    return error;
}
