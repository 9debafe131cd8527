/* Opens events on a target's threads and CPUs, so that each thread is covered exactly once. */
#pragma once

#include "event/open.h"
#include "session/target.h"

struct event_descriptor {
    int fd;
    int anchor_fd;      /* an event that keeps an inherited uprobe with its task, or -1 */
    pid_t tid;          /* -1 for a CPU's or a cgroup's */
    int cpu;            /* -1 for one that follows its thread everywhere */
    uint64_t cpu_stamp; /* for a CPU's or a cgroup's: cpu_online_stamp() at the open */
};

/* Whether its CPU has gone offline and come back, which ends a CPU's or a cgroup's event for good.
 */
bool event_descriptor_is_stale(const struct event_descriptor *descriptor);

enum placement_scope {
    PLACE_ON_TARGET,
    PLACE_ON_CPUS, /* every task on the target's CPUs */
};

/* A group's leader decides `scope` and `every_cpu` for its members. */
struct placed_event {
    struct event_spec spec; /* placing sets its attr.inherit */
    enum placement_scope scope;
    bool every_cpu; /* on all that are online, whichever the target names */
    VECTOR(struct event_descriptor) descriptors;
};

/* Closes the descriptors, and keeps the rest. */
void placed_event_close(struct placed_event *event);
void placed_event_deinit(struct placed_event *event);

/* Enables or disables every descriptor. */
MUST_USE struct pevkit_error *placed_event_switch(const struct placed_event *event, bool enabled);

struct placement {
    const struct target *target;
    struct placed_event *const *events; /* each group's members follow its leader */
    size_t event_count;
    bool per_cpu; /* a thread gets a descriptor for each CPU, as rings need, not one for all */
    struct pevkit_notices *notices;
};

/*
 * Opens all the events, or none. Threads that exit meanwhile are left out. An event whose PMU
 * covers none of the CPUs gets a notice and no descriptors.
 */
MUST_USE struct pevkit_error *placement_open(const struct placement *placement);

/* Makes a spec for a user-mode event that counts nothing, and so needs no privilege. */
struct event_spec placement_dummy_spec(void);
