/* Where a thread waits, and how long it has, from /proc. Each returns false with errno set. */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task_place {
    uint64_t stack_pointer;
    uint64_t pc;
};

/* Of a blocked thread, in user mode. EAGAIN means that it is running, or has no user mode. */
MUST_USE bool task_read_wait_place(pid_t tid, struct task_place *place);

/* Whether this process is in the root PID namespace, whose ids the tracepoints give. */
bool task_ids_are_the_kernels(void);

/* Exact for a thread that is off the CPUs and their queues; otherwise they lag. */
struct task_times {
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t turns; /* on a CPU */
};

/* For many reads; or -1. */
MUST_USE int task_open_times(pid_t tid);
MUST_USE bool task_read_times(int fd, struct task_times *times);
