/*
 * Stops a traced thread for a sample without its system calls noticing. An interruption would end
 * some calls with EINTR and cut transfers short, so the guard follows the thread's calls and
 * interrupts it only between them.
 *
 * That costs two stops a call. A thread that makes many calls, none of which could be cut short, is
 * let run free for a while. It is then interrupted only if it is not asleep, and a call that this
 * does hit is mended.
 */
#pragma once

#include "kernel/tracee_calls.h"
#include "tracer/tracer.h"

enum guarded_stop {
    GUARDED_OTHER,
    GUARDED_ENTRY,
    GUARDED_EXIT,
    GUARDED_INTERRUPTION, /* the one that was asked for */
};

/* All zeros is a thread in user mode. */
struct call_guard {
    uint64_t ran_ns; /* the thread's CPU time, which the caller keeps up to date */
    bool is_in_call;
    bool is_foreign; /* a 32-bit program, which is left alone */
    bool is_interrupted;
    uint64_t clone_count;    /* the thread's, when it was last to be interrupted */
    bool owes_stop;          /* to a restart */
    struct tracee_call call; /* the latest; its number is -1 if it was postponed */
    uint64_t free_until;     /* 0 while its calls are followed */
    uint64_t count_since;
    uint32_t harmless_calls;
    uint64_t entered_ns; /* its latest call, not counting restarts */
    bool is_restarting;
    /* While the rest of a transfer is being made: how the first part was returning. */
    int64_t first_part;
    machine_registers first_registers;
};

/* Interrupts the thread, if that is safe now. */
void call_guard_interrupt(struct call_guard *guard, const struct traced_thread *thread);

/* Takes each of the thread's stops, and sets its pace. */
enum guarded_stop call_guard_handle(struct call_guard *guard, struct tracer *tracer,
                                    struct traced_thread *thread, uint64_t now);

/* For a stopped thread that is about to be detached. */
void call_guard_leave(struct call_guard *guard, struct tracer *tracer,
                      struct traced_thread *thread);
