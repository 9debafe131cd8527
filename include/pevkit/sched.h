/* Where threads' time went, and why they waited, from a recording of switches. */
#pragma once

#include <pevkit/recording.h>

struct pevkit_sched;

/* Bucket 0 holds delays under 1 us, bucket N those under 2^N us, and the last all the rest. */
#define PEVKIT_SCHED_BUCKETS 24

/* One thread, the threads of one name, or the whole target. Later versions may add members. */
struct pevkit_sched_thread {
    const char *name; /* the last that it had; NULL if unknown */
    /* PEVKIT_UNKNOWN_ID for several threads, or outside the recorder's PID namespace. */
    uint32_t pid;
    uint32_t tid;
    uint32_t kernel_id; /* the tid in the root namespace, if it is known */
    size_t thread_count;
    bool is_target; /* every thread is, in a recording of the whole system */

    /* These four add up to its time within the recording. */
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t blocked_ns;
    uint64_t unknown_ns;         /* across breaks and lost records */
    uint64_t uninterruptible_ns; /* the part of blocked in state D */
    uint64_t unsplit_ns; /* and the part whose wake-ups were not recorded, with their delays */

    uint64_t voluntary_switches;
    uint64_t forced_switches;
    uint64_t migrations; /* times that it ran on another CPU than before */

    /* A delay is a whole wait for a CPU. Percentiles are within 2%. */
    uint64_t delay_count;
    uint64_t delay_total_ns;
    uint64_t delay_median_ns;
    uint64_t delay_p90_ns;
    uint64_t delay_p99_ns;
    uint64_t delay_max_ns;
    uint64_t delay_histogram[PEVKIT_SCHED_BUCKETS];

    uint64_t held_ns; /* the waiting that it caused the target's threads, by having their CPU */
};

/* Who a thread is at one moment. */
struct pevkit_sched_task {
    const char *name;
    uint32_t pid, tid, kernel_id;
};

enum pevkit_sched_cause {
    PEVKIT_SCHED_NO_CAUSE, /* none was recorded */
    PEVKIT_SCHED_WOKEN_BY_THREAD,
    PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT, /* on a thread's time, as with loopback packets */
    PEVKIT_SCHED_WOKEN_BY_INTERRUPT,      /* a timer or a device */
    PEVKIT_SCHED_PREEMPTED,
    PEVKIT_SCHED_CREATED,
};

/* One of the longest waits of the target's threads for a CPU. */
struct pevkit_sched_delay {
    const struct pevkit_sched_thread *thread;
    uint64_t start_ns;
    uint64_t duration_ns;
    bool is_partial; /* it began before the recording or outlasted it */
    uint32_t cpu;
    enum pevkit_sched_cause cause;
    const struct pevkit_sched_thread *waker;  /* or NULL */
    const struct pevkit_sched_thread *holder; /* had the CPU longest meanwhile; or NULL */
    uint64_t holder_ns;
    size_t holder_count;
    uint64_t idle_ns;
};

/* The wake-ups of one of the target's threads from one source. */
struct pevkit_sched_wakes {
    enum pevkit_sched_cause cause;
    const struct pevkit_sched_thread *waker; /* NULL for an interrupt */
    const struct pevkit_sched_thread *woken;
    uint64_t count;
    uint64_t blocked_ns; /* the sleeps that they ended */
};

/* One turn of a thread on a CPU, and the wait before it. */
struct pevkit_sched_run {
    struct pevkit_sched_task task;
    bool is_target;
    uint32_t cpu;
    uint64_t end_ns;
    /* Each of the three is PEVKIT_SCHED_UNKNOWN_TIME unless both of its ends were recorded. */
    uint64_t off_cpu_ns; /* since its last turn, the delay included */
    uint64_t delay_ns;
    uint64_t running_ns;
    /* As in ps: R, S, D, T, I or X; B for a sleep of unknown kind; 0 if it outlasts the recording.
     */
    char end_state;
    enum pevkit_sched_cause cause;
    const struct pevkit_sched_task *waker; /* or NULL */
};

#define PEVKIT_SCHED_UNKNOWN_TIME UINT64_MAX

struct pevkit_sched_options {
    size_t size;
    /* Keep to the turns on these CPUs and the waits that end there: a list such as "0-3,8". */
    const char *cpus;
    /* Called as each turn ends. The run is valid during the call, and an error ends the reading. */
    struct pevkit_error *(*visit_run)(void *context, const struct pevkit_sched_run *run);
    void *context;
};

struct pevkit_sched_summary {
    uint64_t start_ns;
    uint64_t end_ns;
    bool has_wakeups; /* else only a preempted thread counts as runnable */
    uint64_t breaks;  /* times that a CPU ran another thread than its last switch said */
    uint64_t lost_records;
    uint64_t idle_wait_ns; /* the part of the target's runnable time when its CPU was idle */
    const struct pevkit_sched_thread *target; /* the sum of its threads */
};

/*
 * Reads a recording to its end: one made with the capture option `scheduling`, by `perf sched
 * record`, or with switch records. Memory grows with the threads, and not with the length.
 */
PEVKIT_API struct pevkit_error *pevkit_sched_read(struct pevkit_recording *recording,
                                                  const struct pevkit_sched_options *options,
                                                  struct pevkit_sched **sched);

/* Frees a result, and all that the other calls returned from it. */
PEVKIT_API void pevkit_sched_destroy(struct pevkit_sched *sched);

/* Returns the totals of a result. */
PEVKIT_API const struct pevkit_sched_summary *
pevkit_sched_summary(const struct pevkit_sched *sched);

/* Returns one thread, or NULL past the last. They come in the order that they were first seen. */
PEVKIT_API const struct pevkit_sched_thread *pevkit_sched_thread(const struct pevkit_sched *sched,
                                                                 size_t index);

/* Returns the sum of the threads of one name, or NULL past the last. The target's are kept apart.
 */
PEVKIT_API const struct pevkit_sched_thread *pevkit_sched_name(const struct pevkit_sched *sched,
                                                               size_t index);

/* Returns one of the 100 longest delays, longest first, or NULL past the last. */
PEVKIT_API const struct pevkit_sched_delay *pevkit_sched_delay(const struct pevkit_sched *sched,
                                                               size_t index);

/*
 * Returns one source of a thread's wake-ups, most frequent first, or NULL past the last. With
 * `by_name`, waker and woken are the sums that pevkit_sched_name() gives.
 */
PEVKIT_API const struct pevkit_sched_wakes *pevkit_sched_wakes(const struct pevkit_sched *sched,
                                                               bool by_name, size_t index);

/* Returns what a result cannot tell: breaks, losses and wake-ups that were not recorded. */
PEVKIT_API const struct pevkit_notices *pevkit_sched_notices(const struct pevkit_sched *sched);
