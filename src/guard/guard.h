/*
 * Watches ranges of any size by taking the permissions from their pages. Each fault is made good
 * under the tracer, and each system call is followed, so that the program notices nothing.
 * All of these run on the tracer's thread, and the tracer must follow new threads.
 */
#pragma once

#include "base/notices.h"
#include "tracer/tracer.h"

struct guard;

struct guard_range {
    uint64_t address;
    uint64_t size;
    bool reads, writes;
    size_t id; /* the client's */
};

/* One instruction, or one buffer of a system call, that touched a range. It has taken effect. */
struct guard_hit {
    const struct guard_range *range;
    struct traced_thread *thread;       /* stopped */
    const machine_registers *registers; /* as they were at the instruction */
    uint64_t address, size;             /* within the range */
    bool reads, writes;
    bool by_kernel;
    const uint8_t *old_bytes; /* what a write replaced; otherwise NULL */
};

struct guard_client {
    struct pevkit_error *(*report)(void *context, const struct guard_hit *hit);
    void *context;
};

MUST_USE struct pevkit_error *guard_create(const struct guard_client *client, struct guard **guard);
void guard_destroy(struct guard *guard);
DEFINE_AUTO_POINTER(guard)

/*
 * Guards a range in a stopped thread's process and its later forks, until it is unmapped or they
 * exec. They die with this process from now on. The thread is left as if it had been interrupted.
 */
MUST_USE struct pevkit_error *guard_add(struct guard *guard, struct tracer *tracer,
                                        struct traced_thread *thread,
                                        const struct guard_range *range);

/* Ends the hits on a range. Its pages stay guarded while they are mapped. */
void guard_remove(struct guard *guard, const struct traced_thread *traced, size_t id);

/* Whether some of the range lies in pages that are guarded for the thread. */
bool guard_shares_pages(const struct guard *guard, const struct traced_thread *thread,
                        uint64_t address, uint64_t size);

/* Give it every event, once others have kept back the signals that are theirs. */
MUST_USE struct pevkit_error *guard_handle(struct guard *guard, struct tracer *tracer,
                                           const struct tracer_event *event);

/* Reads a thread's memory, guarded or not. */
MUST_USE bool guard_read(const struct guard *guard, const struct traced_thread *thread,
                         uint64_t address, void *bytes, size_t size);

/* How long threads ran while the pages were open, so that hits may have been missed. */
uint64_t guard_unguarded_ns(const struct guard *guard);

/* Whether hits may be missing, for that reason or because a system call could not be followed. */
bool guard_may_have_missed(const struct guard *guard);

/* Says what was not seen. */
MUST_USE struct pevkit_error *guard_add_notices(const struct guard *guard,
                                                struct pevkit_notices *notices);
