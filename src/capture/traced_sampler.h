/*
 * Samples a command through ptrace, on the tracer's thread. The scheduler's own figures say how
 * much time each thread is owed since its last stop, and the next stop in the same kind of place,
 * inside a system call or outside, pays it with a stack. So a late tick moves no time between
 * threads.
 */
#pragma once

#include "capture/traced_tasks.h"

enum time_kind {
    TIME_RUNNING,
    TIME_RUNNABLE,
    TIME_BLOCKED,
    TIME_STOPPED, /* by us */
    TIME_KIND_COUNT
};

struct stack_snapshot {
    bool is_set;
    machine_registers registers;
    struct buffer bytes;
};

struct traced_sampler {
    struct made_event events[TIME_KIND_COUNT];
    struct task_describer describer;
    uint64_t period_ns;
    uint64_t start_ns;    /* time before this is owed to nobody */
    int64_t stop_cost_ns; /* the least that any thread has run between two stops */
    size_t stack_bytes;
    bool wall;
    struct hash_map threads; /* by address, since an exec may change the id */
    int64_t unpaid_ns;       /* of threads that ended, for the next that starts */
    struct stack_snapshot stack;
};

void traced_sampler_deinit(struct traced_sampler *sampler);

/* The tracer's handler; `context` is the sampler. */
MUST_USE struct pevkit_error *traced_sampler_handle(void *context, struct tracer *tracer,
                                                    const struct tracer_event *event);
