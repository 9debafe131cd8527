/*
 * The seam between the engine and a source of hits. The engine turns expressions into ranges of
 * each process and hands every range to one source. In a traced process, all of this runs on the
 * tracer's thread.
 */
#pragma once

#include "expression/value.h"
#include "tracer/tracer.h"
#include <pevkit/watch.h>

enum source_id {
    SOURCE_SAMPLED, /* debug registers that write to the rings, and pause nothing */
    SOURCE_TRAPS,   /* debug registers that pause the thread */
    SOURCE_GUARD,   /* protected pages; last, to see only the signals that the others pass on */
    SOURCE_COUNT,
};

struct watched_range {
    struct pevkit_watch *watch; /* NULL for a hook: a function that the engine itself waits at */
    enum pevkit_access access;
    uint64_t address;
    uint64_t size;
    bool is_in_kernel;
    const struct value_type *type;
    uint8_t *value; /* the bytes as last seen, if values are wanted */
    enum source_id source;
    void *state;           /* the source's; NULL in the copy that a fork makes */
    uint64_t library_bias; /* of the library that holds it, if that may be unloaded; else 0 */
};

/* One process since its last exec; or, with `pid` 0, all the tasks on some CPUs. */
struct watched_process {
    struct pevkit_watcher *watcher;
    pid_t pid;
    struct tracer *tracer; /* both NULL if it is not traced */
    struct traced_process *traced;
    struct traced_thread *stopped; /* the thread of the event being handled, if it is stopped */
    VECTOR(struct watched_range *) ranges;
    void *source_state[SOURCE_COUNT]; /* NULL again after a fork */

    /* The engine's own. */
    struct watched_range *loader_hook;
    struct watched_range *from_hook;
    uint64_t loader_state; /* the address of its r_debug, or 0 */
    bool has_loaded;       /* the libraries that it starts with are there */
    bool has_started;      /* so its own code may have run, and a new library may go again */
    bool has_reached_from;
    bool awaits_exec; /* it lacks a watched name, which a program that it runs may have */
};

struct hit_source {
    /* Starts watching a range, which is in `process->ranges` already. */
    struct pevkit_error *(*arm)(struct watched_process *process, struct watched_range *range);
    /* Stops, while the process lives on. */
    void (*disarm)(struct watched_process *process, struct watched_range *range);
    /*
     * Sees every event of every traced thread before the engine does, and may be NULL. At an exec,
     * and at the last thread's TRACER_GONE, the ranges are then freed without `disarm`. A fork's
     * TRACER_NEW finds them copied.
     */
    struct pevkit_error *(*observe)(struct watched_process *process,
                                    const struct tracer_event *event);
    bool needs_tracer; /* for as long as it has a range */
};

extern const struct hit_source sampled_source;
extern const struct hit_source trap_source;

/* Says how a range is watched, from `arm`. A built one gets a notice, with `why` after a comma. */
MUST_USE struct pevkit_error *source_describe(struct watched_process *process,
                                              const struct watched_range *range, const char *method,
                                              const char *why_built, bool sees_kernel);

/* An access by a thread that is stopped. */
struct paused_access {
    struct watched_range *range;
    const uint64_t *registers; /* as tracee_sample_registers() with the general mask */
    uint64_t pc;
    uint64_t stack_pointer; /* 0 if the thread has run on since, so that its stack is gone */
    bool is_past;           /* the registers are those after the instruction */
    /* If range->value is set: the range's bytes from `offset` on, after the access. */
    const uint8_t *bytes;
    uint64_t offset;
    uint64_t size;
    bool values_are_unsure; /* another access may have had a part in them */
};

/* Counts a hit. This applies the condition, updates range->value, and may make the tracer leave. */
MUST_USE struct pevkit_error *source_report(struct watched_process *process,
                                            struct traced_thread *thread,
                                            const struct paused_access *access);

/* For a stopped thread that has reached a hook. This may arm and disarm any range. */
MUST_USE struct pevkit_error *source_reach_hook(struct watched_process *process,
                                                const struct watched_range *hook);
