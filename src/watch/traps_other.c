/* Machines on which a debug register cannot pause a thread. */
#if !defined(__x86_64__) && !defined(__aarch64__)
#include "watch/source.h"

static struct pevkit_error *arm(struct watched_process *process, struct watched_range *range)
{
    (void)process;
    (void)range;
    return error_new(PEVKIT_ERROR_UNSUPPORTED, "pausing at a hit needs x86-64 or arm64");
}

static void disarm(struct watched_process *process, struct watched_range *range)
{
    (void)process;
    (void)range;
}

const struct hit_source trap_source = {.arm = arm, .disarm = disarm};
#endif
