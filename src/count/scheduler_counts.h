/*
 * Context switches and migrations for a user who may not count in kernel mode.
 *
 * Both happen only there, so the kernel's events give that user 0. Switch records need no privilege
 * and tell the same, and the calling thread's own figures are in its resource usage and /proc.
 */
#pragma once

#include "base/notices.h"
#include <pevkit/count.h>

enum scheduler_count {
    SCHEDULER_NONE,
    SCHEDULER_SWITCHES,
    SCHEDULER_MIGRATIONS,
};

/* Which of the two an attr asks for, if either. */
enum scheduler_count scheduler_count_of(const struct perf_event_attr *attr);

struct scheduler_counts;

/* With no session, `parts` is one thread of this process. Counting runs until the destroy. */
MUST_USE struct pevkit_error *scheduler_counts_create(struct pevkit_session *session,
                                                      const struct pevkit_set_part *parts,
                                                      size_t part_count, bool from_exec,
                                                      struct scheduler_counts **counts);
void scheduler_counts_destroy(struct scheduler_counts *counts);

/* Takes in the records so far. */
MUST_USE struct pevkit_error *scheduler_counts_update(struct scheduler_counts *counts);

/* Passes on what the records say is not measured, and whether that is the command itself. */
MUST_USE struct pevkit_error *scheduler_counts_gaps(const struct scheduler_counts *counts,
                                                    struct pevkit_notices *notices,
                                                    bool *lost_command);

/* A running total from an arbitrary start; false if it is not known. */
bool scheduler_counts_get(const struct scheduler_counts *counts, size_t part,
                          enum scheduler_count which, uint64_t *total);
