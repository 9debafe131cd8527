/* Processes and threads, from /proc. Any of them may be gone by the time that it is used. */
#pragma once

#include "base/vector.h"
#include <sys/types.h>

/* Ascending, without repeats, after each call below. All zeros is an empty list. */
struct task_ids {
    VECTOR(pid_t) list;
};

void task_ids_deinit(struct task_ids *ids);
DEFINE_AUTO_VALUE(task_ids)

MUST_USE struct pevkit_error *task_ids_add(struct task_ids *ids, const pid_t *more, size_t count);
bool task_ids_contain(const struct task_ids *ids, pid_t id);

/* These add to the list. A process that has gone adds nothing. */
MUST_USE struct pevkit_error *task_list_processes(struct task_ids *pids);
MUST_USE struct pevkit_error *task_list_threads(pid_t pid, struct task_ids *tids);
MUST_USE struct pevkit_error *task_list_family(pid_t pid, struct task_ids *pids); /* and itself */

struct task_status {
    char name[64];
    char state; /* R, S, D, Z and so on */
    long thread_count;
};

/* These return false if there is no such thread. */
MUST_USE bool task_read_status(pid_t tid, struct task_status *status);
MUST_USE bool task_read_process(pid_t tid, pid_t *pid);
/* The time up to its last tick or switch; also false if the kernel keeps no such figure. */
MUST_USE bool task_read_run_time(pid_t tid, uint64_t *nanoseconds);

/* A zombie has exited. A process has not, while any of its threads runs. */
bool task_has_exited(pid_t id, bool whole_process);

/* A descriptor that polls readable at that exit; -1 if this kernel has none for the task. */
int task_open_exit_descriptor(pid_t id, bool whole_process);
