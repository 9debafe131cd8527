/* Bits of `misc` that pevkit sets on name and task records. The kernel and perf use neither there.
 */
#pragma once

enum {
    MARK_LIKE_PARENT = 1 << 10,  /* a new thread is measured after all, if its parent is */
    MARK_WHOLE_SYSTEM = 1 << 11, /* every thread is measured, described or not */
    MARK_BYSTANDER = 1 << 12,    /* the thread is described, but may not be measured */
    MARK_QUEUED = 1 << 14,       /* it was running or runnable when the recording began */
};
