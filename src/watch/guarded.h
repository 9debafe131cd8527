/* The source of hits that guards pages. */
#pragma once

#include "watch/watcher.h"

extern const struct hit_source guard_source;

/* Whether a range lies in pages that are guarded already, so that it must be guarded too. */
bool guarded_is_beside(const struct watched_process *process, const struct watched_range *range);

/* Reads memory that the guard has made unreadable. */
bool guarded_read(const struct watched_process *process, uint64_t address, void *bytes,
                  size_t size);

/* Once the tracer has stopped: says what was not seen, and frees the guard. */
MUST_USE struct pevkit_error *guarded_finish(struct pevkit_watcher *watcher);
