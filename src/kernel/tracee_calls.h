/* Steering the system call of a stopped tracee, on x86-64 and arm64. */
#pragma once

#include "kernel/tracee.h"

struct tracee_call {
    long number;
    uint64_t arguments[6];
};

/* Whether PTRACE_GET_SYSCALL_INFO's `arch` is ours, and not that of a 32-bit program. */
bool tracee_architecture_is_native(uint32_t audit_architecture);

/* At a call's entry: skips it, so that the thread returns to user mode and then makes it again. */
void tracee_postpone_call(pid_t tid);

/* At a call's exit: has it made again, unless a signal's handler runs first and makes it EINTR. */
void tracee_restart_call(pid_t tid);

/* The place among the arguments of a timeout in milliseconds, which a restart would begin anew. */
enum {
    TIMEOUT_ARGUMENT = 3
};
bool tracee_call_has_timeout(const struct tracee_call *call);
void tracee_set_timeout(pid_t tid, uint64_t milliseconds);

/* The rest need an architecture that still shows a call at the stop for a signal or interruption.
 */
#ifdef __x86_64__
#define TRACEE_SHOWS_LAST_CALL true
#else
#define TRACEE_SHOWS_LAST_CALL false
#endif

/* False unless the thread is just returning from a call. */
MUST_USE bool tracee_last_call(const machine_registers *registers, struct tracee_call *call,
                               int64_t *result);

/*
 * Has a thread that is returning from a call make this one from the same place. `*returning` is
 * changed so that putting it back, even at the new call's entry, only returns.
 */
void tracee_make_call(pid_t tid, machine_registers *returning, const struct tracee_call *call);

/* Puts back the registers with which it was returning, with another result. */
void tracee_return_from_call(pid_t tid, machine_registers registers, int64_t result);

/*
 * Whether a pending signal could end the call after part of its transfer, where it would otherwise
 * have done it all.
 */
bool tracee_call_may_be_cut_short(pid_t tid, const struct tracee_call *call);

/* Moves a call with one buffer past `done` bytes; false if it has no such buffer or nothing left.
 */
MUST_USE bool tracee_call_advance(struct tracee_call *call, uint64_t done);
