/*
 * Splits each thread's life into intervals, from records in time order. A thread's intervals come
 * in order, each as it ends, and cover its part of the recording without gap or overlap.
 *
 * If any event has attr.context_switch, switch records say when threads run, and only threads that
 * have those or name and task records are followed. Tracepoints then add what they can, and may be
 * per task or thinned out: sched_switch the kind of sleep, sched_waking the end of a sleep and the
 * waker. Otherwise sched_switch must be system-wide, and every thread is followed. Tracepoints need
 * PERF_SAMPLE_RAW, TID, TIME and CPU.
 */
#pragma once

#include "base/error.h"
#include <pevkit/record.h>

enum schedule_state {
    SCHEDULE_UNKNOWN, /* across a break in a CPU's chain of switches, or lost records */
    SCHEDULE_RUNNING,
    SCHEDULE_RUNNABLE,
    SCHEDULE_BLOCKED,
    /* No interval has these two; they come before the first and after the last. */
    SCHEDULE_ABSENT,     /* not yet created, or exited */
    SCHEDULE_UNRECORDED, /* before the recording began, or after it ended */
};

enum schedule_sleep {
    SLEEP_UNKNOWN,
    SLEEP_INTERRUPTIBLE,   /* S: a lock, a timer, a pipe or socket */
    SLEEP_UNINTERRUPTIBLE, /* D: mostly storage, page faults and the kernel's own locks */
    SLEEP_STOPPED,         /* T, t: by a signal or a debugger */
    SLEEP_IDLE,            /* I, P: a kernel thread without work */
    SLEEP_KIND_COUNT
};

enum wake_source {
    WAKE_UNKNOWN,
    WAKE_THREAD,
    WAKE_SOFT_INTERRUPT, /* on the waker's time, which it may have caused, as on loopback */
    WAKE_INTERRUPT,      /* a timer or a device; there is no waker */
};

/* Lives as long as the schedule. It stays the same thread through renames and exec. */
struct schedule_thread {
    uint32_t serial; /* counted from 0; a reused id gets a new one */
    /*
     * In the recorder's PID namespace; PEVKIT_UNKNOWN_ID outside it. A thread older than the
     * recording may have intervals before these and `is_target` are learnt, so key on `serial`.
     */
    uint32_t pid;
    uint32_t tid;
    uint32_t kernel_id; /* the root namespace's tid, if a tracepoint gave it */
    bool is_target;     /* it has records of its own, not just tracepoints */
    char name[17];      /* the latest; empty if unknown */
};

struct schedule_wake {
    enum wake_source source;
    const struct schedule_thread *waker; /* or NULL */
    uint32_t cpu;
};

/*
 * `before` and `after` are the neighbouring states. Running with `after` runnable ended in a forced
 * switch; with `after` blocked, in a voluntary one. A switch out whose switch in was not seen gives
 * an unknown interval, then an empty running one.
 */
struct schedule_interval {
    const struct schedule_thread *thread;
    enum schedule_state before, state, after;
    uint64_t start, end;
    uint32_t cpu;              /* where it ran, last ran, or went on to run; may be unknown */
    enum schedule_sleep sleep; /* of a blocked interval, and the running one before it */
    bool start_is_late;        /* of a running interval whose switch in was not seen */
    struct schedule_wake wake; /* that ended a blocked interval, or began a runnable one */
    /* Blocked with `after` running had no wake-up recorded, so it includes the wait for a CPU. */
};

struct schedule_totals {
    uint64_t start, end; /* the times of the first and the latest record */
    uint64_t breaks;     /* times that a thread was found running without having been switched in */
    uint64_t lost_records;
    bool has_switches; /* without them, no interval ever comes */
    bool has_wakeups;
    bool sees_every_task; /* driven by the system-wide sched_switch */
};

struct schedule;

/* The interval is valid during the call. An error stops schedule_add() or schedule_finish(). */
typedef struct pevkit_error *schedule_visitor(void *context, const struct schedule_interval *);

MUST_USE struct pevkit_error *schedule_create(schedule_visitor *visit, void *context,
                                              struct schedule **schedule);
void schedule_destroy(struct schedule *schedule);
DEFINE_AUTO_POINTER(schedule)

/* Give every event before the first record. */
MUST_USE struct pevkit_error *schedule_add_event(struct schedule *schedule,
                                                 const struct pevkit_event_info *event);

/* Takes every record. Its time extends the recording; with `sees_every_task`, only a sample's. */
MUST_USE struct pevkit_error *schedule_add(struct schedule *schedule,
                                           const struct pevkit_record *record);

/* Gives the intervals that outlast the recording, also for target threads that never stirred. */
MUST_USE struct pevkit_error *schedule_finish(struct schedule *schedule);

const struct schedule_totals *schedule_totals(const struct schedule *schedule);

/* The thread that has this tid of the recorder's namespace now, or NULL. */
const struct schedule_thread *schedule_find_thread(const struct schedule *schedule, uint32_t tid);

struct cpu_holder {
    const struct schedule_thread *thread;
    uint64_t held_ns;
};

/* The times add up to less than the wait where they are not known. */
struct cpu_holders {
    const struct cpu_holder *threads; /* each once, the longest first and the rest in no order */
    size_t count;
    uint64_t idle_ns; /* waking the CPU, or held back by a cgroup's quota */
};

/* In the visitor, for a runnable interval: who had the CPU that the thread was queued on. */
struct cpu_holders schedule_find_holders(struct schedule *schedule,
                                         const struct schedule_interval *wait);
