/* Which watches are set in one process, and what the others are waiting for. */
#pragma once

#include "watch/watcher.h"

extern const struct hit_source *const hit_sources[SOURCE_COUNT];

/* Frees the ranges without disarming them, and makes the process as new. */
void watched_process_reset(struct watched_process *process);
MUST_USE struct pevkit_error *watched_process_copy(struct watched_process *child,
                                                   const struct watched_process *parent);

/* Sets every watch that can be set now, and the hooks that the others need. */
MUST_USE struct pevkit_error *watched_process_settle(struct watched_process *process);

/* Whether some watch names a library that an attached process has yet to load. */
bool watched_process_awaits_library(struct watched_process *process);

/* ranges.c: chooses a source for a new range, and arms it. */
MUST_USE struct pevkit_error *range_add(struct watched_process *process, struct watched_range model,
                                        struct watched_range **added);
void range_remove(struct watched_process *process, struct watched_range *range);
void range_destroy(struct watched_range *range);

/* Whether a slot is free for a hook. */
bool range_hook_fits(const struct watched_process *process);

/* A thread through which the process can be examined. */
pid_t watched_process_tid(const struct watched_process *process);
