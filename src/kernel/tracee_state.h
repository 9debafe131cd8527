/* More of a stopped tracee than its general registers. Failures are as in kernel/tracee.h. */
#pragma once

#include "kernel/tracee.h"

/* Signal N is bit N-1. Setting it ends the temporary mask of an interrupted sigsuspend or ppoll. */
MUST_USE bool tracee_get_signal_mask(pid_t tid, uint64_t *mask);
bool tracee_set_signal_mask(pid_t tid, uint64_t mask);

/* `set` is an NT_* number. The first returns how many bytes it got, or 0. */
size_t tracee_get_register_set(pid_t tid, unsigned set, void *bytes, size_t size);
bool tracee_set_register_set(pid_t tid, unsigned set, const void *bytes, size_t size);

/* Where the kernel writes whenever it reschedules the thread; or 0. */
uint64_t tracee_rseq_address(pid_t tid);

/* A descriptor for pread and pwrite, which ignore the protection of private pages; or -1. */
int tracee_open_memory(pid_t tid);

/* Waits for a resumed thread to stop again or to fall asleep, and says whether it stopped. */
bool tracee_stops_before_sleeping(pid_t tid);
