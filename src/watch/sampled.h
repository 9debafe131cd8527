/* Debug registers whose hits the kernel writes to the rings, without pausing the thread. */
#pragma once

#include "session/placement.h"
#include "watch/watcher.h"

/* It lives as long as the watcher, since its samples may be read after it has been disarmed. */
struct sampled_range {
    struct pevkit_watch *watch;
    struct slot_plan plan;
    struct placed_event events[MOST_SLOTS];
    struct slot_count counts[MOST_SLOTS];
    bool only_counts;
};

MUST_USE struct pevkit_error *sampled_open_rings(struct pevkit_watcher *watcher);
MUST_USE struct pevkit_error *sampled_disable(struct pevkit_watcher *watcher);
/* Once every sample has been taken. */
void sampled_add_losses(struct pevkit_watcher *watcher);
void sampled_deinit(struct pevkit_watcher *watcher);

/* joining.c: takes every record in time order, and counts each access once. */
MUST_USE struct pevkit_error *joining_take(struct pevkit_watcher *watcher,
                                           const struct pevkit_record *record);
/* Counts the accesses from before `time` that were waiting for more samples. */
MUST_USE struct pevkit_error *joining_flush(struct pevkit_watcher *watcher, uint64_t time);
void joining_deinit(struct pevkit_watcher *watcher);
