/*
 * A ring for each of several CPUs, which any number of events share.
 *
 * Each ring belongs to an idle event of our own. Its watermark is fixed when that event is opened,
 * which can so wait until the ring's size is known, and it does not hang up when a target exits.
 */
#pragma once

#include "base/vector.h"
#include "kernel/ring.h"

struct cpu_ring {
    struct ring ring;
    int cpu;
    VECTOR(int) fds; /* the owner's, and then those of the events that write here */
    size_t hung_up;  /* how many of them can no longer be polled */
};

/* All zeros is an empty set. */
struct ring_set {
    VECTOR(struct cpu_ring) list;
};

void ring_set_deinit(struct ring_set *rings);

/* Gives an event the clock that it needs to share a ring. */
void ring_set_use_clock(struct perf_event_attr *attr);

/* Maps a ring that wakes its reader after every `watermark` bytes. Add CPUs in ascending order. */
MUST_USE struct pevkit_error *ring_set_add(struct ring_set *rings, int cpu, size_t size,
                                           size_t watermark);

/* The place of a CPU's ring, which must exist. */
size_t ring_set_index(const struct ring_set *rings, int cpu);

/* The descriptor stays the caller's, and must stay open while the ring is polled. */
MUST_USE struct pevkit_error *cpu_ring_connect(struct cpu_ring *ring, int fd);

/* Waits until a ring wakes its reader, `other_fd` is readable, a signal comes or time runs out. */
MUST_USE struct pevkit_error *ring_set_wait(struct ring_set *rings, int other_fd, int timeout_ms);
