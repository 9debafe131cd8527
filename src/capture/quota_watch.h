/*
 * Finds the stretches that a cgroup's CPU quota took. The kernel says only how long they were, as
 * each ends, so a stretch is a gap in which no measured thread ran and that this figure covers.
 */
#pragma once

#include "base/notices.h"
#include "capture/made_event.h"
#include "capture/recorder.h"
#include "kernel/cpu_quota.h"

struct quota_watch {
    struct made_event event;
    pid_t pid; /* whose cgroup is watched, or 0 */
    struct cpu_quota quota;
    bool has_quota;
    uint64_t next_search_ns;
    uint64_t throttled_ns; /* the cgroup's figure */
    uint64_t unplaced_ns;  /* its recent growth, less the gaps that were put down to it */
    uint64_t unplaced_until;
    uint64_t total_ns;
    uint64_t idle_since; /* 0 while a thread runs */
};

void quota_watch_init(struct quota_watch *watch, const struct pevkit_session *session,
                      size_t event_index);

/* Call it between draining the rings and handling their records. */
void quota_watch_update(struct quota_watch *watch, uint64_t now);

/* For each switch, before it is recorded, with the number of threads that run after it. */
MUST_USE struct pevkit_error *quota_watch_observe(struct quota_watch *watch,
                                                  const struct pevkit_record *record,
                                                  size_t running_count, struct recorder *recorder);

MUST_USE struct pevkit_error *quota_watch_explain(const struct quota_watch *watch,
                                                  struct pevkit_notices *notices);
