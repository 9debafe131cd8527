/*
 * Covers every thread of running processes exactly once.
 *
 * A thread that starts while we attach has our events if its creator had them, so listing the
 * threads once would miss some, and opening on those of a second list would cover some twice.
 */
#pragma once

#include "base/notices.h"
#include "session/target.h"

struct attachment {
    const struct target *target;
    struct pevkit_notices *notices;
    void *context;
    struct pevkit_error *(*open_thread)(void *context, pid_t tid); /* an exit is no error */
    void (*close_threads)(void *context);                          /* undoes every open_thread */
};

/* Leaves a notice if threads came too fast for it to be sure that none was missed. */
MUST_USE struct pevkit_error *attach_to_processes(const struct attachment *attachment);
