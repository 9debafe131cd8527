/* Event sets: counters that start, stop and are read together. */
#pragma once

#include <linux/perf_event.h>
#include <pevkit/session.h>

struct pevkit_set;

enum pevkit_reading_state {
    PEVKIT_NOT_COUNTED, /* it never ran: the target slept, or other events held every counter */
    PEVKIT_EXACT,
    PEVKIT_SCALED,      /* it shared a counter, so the value is an estimate for the whole time */
    PEVKIT_UNSUPPORTED, /* this machine lacks the event */
};

/* Callers allocate arrays of these, so the layout is fixed. */
struct pevkit_reading {
    uint64_t value; /* meaningful only if the state is exact or scaled */
    uint64_t raw;
    uint64_t enabled_ns; /* how long the target ran, summed over its threads or CPUs */
    uint64_t running_ns; /* for how much of that the event was counted */
    enum pevkit_reading_state state;
    bool user_space; /* it was read without a system call */
};

/* Returns "not counted", "exact", "scaled" or "unsupported". */
PEVKIT_API const char *pevkit_reading_state_name(enum pevkit_reading_state state);

enum pevkit_mode {
    PEVKIT_MODE_USER = 1,
    PEVKIT_MODE_KERNEL = 2,
    PEVKIT_MODE_HYPERVISOR = 4,
};

struct pevkit_set_options {
    size_t size;
    bool keep_unsupported; /* an event that the machine lacks is added, and reads as unsupported */
    bool one_group; /* hardware events never take turns, and adding one too many is an error */
    /*
     * The pevkit_mode bits for events whose names give none, or 0 for all that the user may
     * measure. Events that belong to no mode, such as context switches, are counted whole.
     */
    uint64_t modes;
};

/* Creates an empty set that measures the calling thread. `options` may be NULL. */
PEVKIT_API struct pevkit_error *pevkit_set_create(const struct pevkit_set_options *options,
                                                  struct pevkit_set **set);

/* Frees a set, running or not. After a fork, this is the one call that the child may make on it. */
PEVKIT_API void pevkit_set_destroy(struct pevkit_set *set);

/*
 * Appends the events that `names` describes, in perf's syntax; on failure, none of them. This and
 * every other change needs a stopped set, and clears its counts.
 */
PEVKIT_API struct pevkit_error *pevkit_set_add(struct pevkit_set *set, const char *names);

/* Appends one event from an attr of the caller's own, whose modes no fallback changes. */
PEVKIT_API struct pevkit_error *pevkit_set_add_attr(struct pevkit_set *set, const char *name,
                                                    const struct perf_event_attr *attr);

/* Removes the event at `index`. Later events move up. */
PEVKIT_API struct pevkit_error *pevkit_set_remove(struct pevkit_set *set, size_t index);

/* Returns the number of events, which is the number of readings that the set gives. */
PEVKIT_API size_t pevkit_set_size(const struct pevkit_set *set);

struct pevkit_set_event {
    const char *name;
    const struct perf_event_attr *attr;
    double scale;     /* a value times this is in `unit` */
    const char *unit; /* such as "Joules", or NULL */
    bool user_only;   /* the kernel's share is left out, for lack of privilege */
};

/* Returns one event, or NULL past the last. It is valid until the set is next changed or opened. */
PEVKIT_API const struct pevkit_set_event *pevkit_set_event(const struct pevkit_set *set,
                                                           size_t index);

/*
 * Makes the set measure other threads, processes, CPUs or a cgroup, before or after events are
 * added. Each thread of a process is counted once, and its counts outlive it. For a command, use
 * pevkit_set_attach_session().
 */
PEVKIT_API struct pevkit_error *pevkit_set_attach(struct pevkit_set *set,
                                                  const struct pevkit_target *target);

/*
 * Makes the set measure a session's target. The session must outlive the attachment. If the set is
 * started while the session's command is still held, counting begins at the command's exec.
 */
PEVKIT_API struct pevkit_error *pevkit_set_attach_session(struct pevkit_set *set,
                                                          struct pevkit_session *session);

/* Makes the set measure the calling thread. */
PEVKIT_API struct pevkit_error *pevkit_set_detach(struct pevkit_set *set);

/*
 * Opens the events without counting, which the first start otherwise does. Tasks that the target
 * creates from now on are covered.
 */
PEVKIT_API struct pevkit_error *pevkit_set_open(struct pevkit_set *set);

/* Starts counting from zero. */
PEVKIT_API struct pevkit_error *pevkit_set_start(struct pevkit_set *set);

/* Starts counting, on top of the counts so far. */
PEVKIT_API struct pevkit_error *pevkit_set_resume(struct pevkit_set *set);

/*
 * Stops counting and, unless `readings` is NULL, gives one for each event. A stopped set can still
 * be read. It holds no hardware counter and sets off no watchpoint.
 */
PEVKIT_API struct pevkit_error *pevkit_set_stop(struct pevkit_set *set,
                                                struct pevkit_reading *readings);

/* Says whether the set is counting. */
PEVKIT_API bool pevkit_set_is_running(const struct pevkit_set *set);

/*
 * Gives one reading for each event. Hardware counters are read without a system call when the
 * caller is the measured thread and the kernel allows it.
 */
PEVKIT_API struct pevkit_error *pevkit_set_read(struct pevkit_set *set,
                                                struct pevkit_reading *readings);

/*
 * Gives only each event's value, which for hardware counters is the cheapest read. An event that
 * could not be counted while its target ran is an error.
 */
PEVKIT_API struct pevkit_error *pevkit_set_read_values(struct pevkit_set *set, uint64_t *values);

/* Sets the counts and times to zero. */
PEVKIT_API struct pevkit_error *pevkit_set_reset(struct pevkit_set *set);

/* Adds the readings to `totals`, which start as all zeros, and resets the set, losing nothing. */
PEVKIT_API struct pevkit_error *pevkit_set_accumulate(struct pevkit_set *set,
                                                      struct pevkit_reading *totals);

/* A thread that an open set was placed on, with all that it starts; or a CPU. */
struct pevkit_set_part {
    pid_t tid; /* or -1 */
    int cpu;   /* or -1 */
};

/* Returns one part of an open set, or NULL past the last. */
PEVKIT_API const struct pevkit_set_part *pevkit_set_part(const struct pevkit_set *set,
                                                         size_t index);

/* As pevkit_set_accumulate(), with the first part's events in `totals`, then the second's, and so
 * on. */
PEVKIT_API struct pevkit_error *pevkit_set_accumulate_parts(struct pevkit_set *set,
                                                            struct pevkit_reading *totals);

struct pevkit_overflow {
    struct pevkit_set *set;
    size_t index;      /* of the event */
    uintptr_t address; /* where the measured thread was; 0 if the callback is on another thread */
    void *context;     /* the signal handler's ucontext_t */
    void *argument;
};

/*
 * Calls `callback` each time that an event has counted `period` more; a period of 0 undoes that.
 * This installs a handler for the signal SIGRTMIN+2. The callback runs in that handler, on the
 * thread that opens the set, which must not block the signal for long. A clock counts in every
 * mode, but a period of it that ends in an excluded mode gets no call.
 */
PEVKIT_API struct pevkit_error *
pevkit_set_on_overflow(struct pevkit_set *set, size_t index, uint64_t period,
                       void (*callback)(const struct pevkit_overflow *overflow), void *argument);

/* Returns the fallbacks that a set has taken. */
PEVKIT_API const struct pevkit_notices *pevkit_set_notices(const struct pevkit_set *set);

/* Returns the monotonic time in nanoseconds. */
PEVKIT_API uint64_t pevkit_real_ns(void);

/* Returns the calling thread's CPU time in nanoseconds. */
PEVKIT_API uint64_t pevkit_virtual_ns(void);

/* Returns the CPU's constant-rate timer: x86's time-stamp counter, arm64's or POWER's time base. */
PEVKIT_API uint64_t pevkit_real_cycles(void);

/* Returns the calling thread's CPU time in cycles of that timer. */
PEVKIT_API uint64_t pevkit_virtual_cycles(void);

/* Returns that timer's cycles in a second. On x86 the first call takes 0.2 ms to measure it. */
PEVKIT_API uint64_t pevkit_cycles_per_second(void);
