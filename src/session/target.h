/* A struct pevkit_target after checking: which tasks and CPUs are measured. */
#pragma once

#include "kernel/cpus.h"
#include "kernel/tasks.h"
#include <pevkit/session.h>

enum target_kind {
    TARGET_CALLER,   /* the thread that made the session */
    TARGET_COMMAND,  /* the launched command */
    TARGET_ATTACHED, /* running processes and threads */
    TARGET_CPUS,     /* every task on the CPUs, or those of the cgroup */
};

struct target {
    enum target_kind kind;
    struct task_ids pids; /* the attached processes */
    struct task_ids tids; /* the caller, the command, or attached threads outside `pids` */
    struct cpu_list cpus;
    struct cpu_list online_cpus;
    bool cpus_given;
    bool inherit;
    int cgroup_fd; /* or -1 */
};

/* For TARGET_COMMAND, the caller adds the pid once there is one. Deinit even after an error. */
MUST_USE struct pevkit_error *target_init(struct target *target, const struct pevkit_target *given);
/* The calling thread alone, wherever it runs. No CPUs are listed, so it cannot have rings. */
MUST_USE struct pevkit_error *target_init_own_thread(struct target *target);
void target_deinit(struct target *target);

static inline bool target_has_command(const struct pevkit_target *given)
{
    return given->command && given->command[0];
}

/* Whether a task is measured only while it is in the cgroup, or on some of the CPUs. */
static inline bool target_is_partial(const struct target *target)
{
    return target->cgroup_fd >= 0 || target->cpus.list.count < target->online_cpus.list.count;
}

const struct target *session_target(const struct pevkit_session *session);
bool session_has_started(const struct pevkit_session *session);
bool session_command_gains_privilege(const struct pevkit_session *session);

/* For a tracer, whose wait may collect any task, the session's command among them. */
void session_note_collected(struct pevkit_session *session, pid_t pid, int wait_status,
                            const struct rusage *usage);
