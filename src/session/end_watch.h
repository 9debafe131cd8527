/* The one poll set of what can end a session: exits, the deadline and a wake-up. */
#pragma once

#include "base/vector.h"
#include <sys/types.h>

struct watched_task {
    pid_t id;
    bool whole_process;
    int fd; /* -1 if only /proc shows its exit */
};

struct end_watch {
    int poll_set;
    int wake_fd;
    int deadline_fd;
    int tick_fd; /* runs only for tasks without a descriptor */
    bool deadline_passed;
    VECTOR(struct watched_task) running;
};

/* Deinit even after an error. */
MUST_USE struct pevkit_error *end_watch_init(struct end_watch *watch);
void end_watch_deinit(struct end_watch *watch);

MUST_USE struct pevkit_error *end_watch_add_task(struct end_watch *watch, pid_t id,
                                                 bool whole_process);
void end_watch_set_deadline(struct end_watch *watch, uint64_t nanoseconds_from_now);

/* Makes the poll set readable. Safe in a signal handler. */
void end_watch_wake(const struct end_watch *watch);

/* Takes in what has happened, waiting up to `timeout_ms` for something to. */
void end_watch_update(struct end_watch *watch, int timeout_ms);
