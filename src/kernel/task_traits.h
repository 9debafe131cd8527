/* How a process was started and what it does with signals, from /proc. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* An AT_* value of its auxiliary vector, or 0. */
uint64_t task_auxiliary_value(pid_t tid, uint64_t type);

/* Bit N-1 stands for signal N. Both are 0 for a thread that has gone. */
struct task_signals {
    uint64_t blocked;
    uint64_t caught;
};

struct task_signals task_read_signals(pid_t tid);
