/* What the kernel stops measuring without a word: privileged programs, and CPUs that come online.
 */
#pragma once

#include "base/hash_map.h"
#include "base/notices.h"
#include "session/placement.h"
#include <pevkit/record.h>

/*
 * At the exec of a set-user-ID or unreadable program, the kernel takes the task's events away. Its
 * records are then an exec and an exit, with no mapping between them. All zeros is valid.
 */
struct exec_watch {
    struct hash_map loading; /* the names of tasks whose exec has mapped nothing yet, by tid */
    pid_t command;
    bool lost_command;
};

void exec_watch_deinit(struct exec_watch *watch);

/* Takes the records of events that follow tasks and carry mappings, in order. */
MUST_USE struct pevkit_error *exec_watch_observe(struct exec_watch *watch,
                                                 const struct pevkit_record *record,
                                                 struct pevkit_notices *notices);

/* Names the CPUs that have come online since `event` was opened, and that it does not cover. */
MUST_USE struct pevkit_error *note_unsampled_cpus(const struct placed_event *event,
                                                  const struct target *target,
                                                  struct pevkit_notices *notices);
