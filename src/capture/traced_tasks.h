/* The records of names and mappings that the kernel would have written, from /proc. */
#pragma once

#include "base/hash_map.h"
#include "capture/made_event.h"
#include "capture/record_queue.h"
#include "kernel/tasks.h"
#include "tracer/tracer.h"

struct task_describer {
    struct record_queue *queue;
    const struct made_event *event;
};

/* All zeros has yet to be described. */
struct described_mappings {
    struct hash_map known;
    bool is_current;   /* no call that maps code has been seen since */
    bool misses_calls; /* so they must be read again from time to time */
    uint64_t next_reading_ns;
};

struct described_name {
    char text[sizeof((struct task_status){0}.name)];
    uint64_t next_reading_ns;
};

/* FORK, where `parent` made the thread, or EXIT. */
MUST_USE struct pevkit_error *describe_task(const struct task_describer *describer, uint32_t type,
                                            const struct traced_thread *thread,
                                            const struct traced_thread *parent, uint64_t now);

/* These two add only what has changed. */
MUST_USE struct pevkit_error *describe_name(const struct task_describer *describer,
                                            const struct traced_thread *thread,
                                            struct described_name *name, bool exec, uint64_t now);
MUST_USE struct pevkit_error *describe_mappings(const struct task_describer *describer,
                                                const struct traced_thread *thread,
                                                struct described_mappings *mappings, uint64_t now);
