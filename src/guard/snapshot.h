/* Finds what a system call that got no copies wrote, by comparing the bytes before and after. */
#pragma once

#include "guard/state.h"

enum {
    /* How far a call that has no rule is taken to reach from each argument. */
    PRESUMED_REACH = 4096
};

enum snapshot_extent {
    SNAPSHOT_ARGUMENTS, /* the call writes only where an argument points */
    SNAPSHOT_ANYWHERE,  /* it may write anywhere in the ranges */
    SNAPSHOT_INDIRECT,  /* and is known to use the guarded pages, though not where */
};

/* All zeros has seen nothing, and reports nothing. */
struct snapshot {
    struct access window; /* from the first argument that points in or just before a range */
    uint8_t window_bytes[PRESUMED_REACH];
    struct buffer ranges; /* the bytes of each in turn, unless they are too many */
    bool starts_in_range;
    bool is_indirect;
    bool is_partial;
};

void snapshot_deinit(struct snapshot *snapshot);
DEFINE_AUTO_VALUE(snapshot)

/* At the call's entry, with the other threads paused. */
void snapshot_take(struct snapshot *snapshot, struct guarded_thread *thread,
                   enum snapshot_extent extent);

/* At its exit: one hit on each range that changed. */
void snapshot_report(const struct snapshot *snapshot, struct guarded_thread *thread);

/* Notes that what the call did will not be known. */
void snapshot_give_up(const struct snapshot *snapshot, struct guard *guard);
