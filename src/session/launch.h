/* A command that is forked early and held before its exec, so that events can be opened on it. */
#pragma once

#include "base/error.h"
#include <pevkit/session.h>
#include <stdatomic.h>
#include <sys/stat.h>

/* All zeros is no command. */
struct launch {
    _Atomic pid_t pid; /* 0 once it is collected, since the number may then be reused */
    char *name;
    bool held;
    int gate; /* while it is held */
    long
        held_kilobytes; /* its resident size before the exec, which the kernel counts in its peak */
};

/* If this process dies while the command is held, the command never runs. */
MUST_USE struct pevkit_error *launch_init(struct launch *launch, char *const *command,
                                          bool stdout_to_stderr);
/* Removes a command that is still held. */
void launch_deinit(struct launch *launch);

/* Lets the command exec, and returns once it has. After a failure it has been collected. */
MUST_USE struct pevkit_error *launch_release(struct launch *launch);

/* Safe in a signal handler. */
void launch_signal(const struct launch *launch, int signal);

/* Fills in how the command ended. */
void launch_describe_end(int wait_status, struct pevkit_command_end *end);

/* Waits for the command, and fills in all of `end` but the time. */
MUST_USE struct pevkit_error *launch_collect(struct launch *launch, struct pevkit_command_end *end);

/* The file that a command's name leads to, for free(); or NULL. */
MUST_USE char *launch_find_command(const char *name, struct stat *status);

/* What running the command would give the caller, such as "is setuid"; or NULL. */
const char *launch_privilege_of(const char *name);
