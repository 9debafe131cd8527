/* A thread that does nothing but empty the rings as they fill. */
#pragma once

#include "session/collector.h"
#include <sched.h>

struct drain_thread;

/* The thread idles until it is given the rings. An eager one wakes the reader after every round. */
MUST_USE struct pevkit_error *drain_thread_create(bool is_eager, struct drain_thread **thread);
void drain_thread_destroy(struct drain_thread *thread);

bool drain_thread_is_real_time(const struct drain_thread *thread);

struct drain_plan {
    struct spill *spill; /* the collector's, which a crew of more threads is to fill; or NULL */
    size_t crew_size;
    uint64_t pace_ns; /* the time between rounds; 0 to let the rings wake the thread */
};

/* From now on only this thread polls the rings. */
void drain_thread_begin(struct drain_thread *thread, struct ring_set *rings,
                        struct collector *collector, struct drain_plan plan);

/*
 * Has the thread move to a CPU after its next round, or to none for -1. The scheduler leaves a
 * real-time thread where it is, even when it preempts the target there and another CPU is idle.
 */
void drain_thread_follow(struct drain_thread *thread, int cpu, const cpu_set_t *allowed);

/*
 * Waits until enough has been drained to be worth reading, which sets `ready`; or until `other_fd`
 * is readable, a signal comes or time runs out. Returns the error that stopped the thread, if any.
 */
MUST_USE struct pevkit_error *drain_thread_wait(struct drain_thread *thread, int other_fd,
                                                int timeout_ms, bool *ready);
