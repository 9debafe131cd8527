/*
 * Tells which of a process's events are probes: closed again without having been used. In any doubt
 * an event is kept, and so compared.
 */
#pragma once

#include "audit/open_log.h"
#include "kernel/tracee.h"

/* All zeros is a process with nothing to decide. */
struct probe_finder {
    struct hash_map by_descriptor;
    size_t undecided_count;
    size_t calls_left;
};

MUST_USE struct pevkit_error *probe_finder_note_open(struct probe_finder *finder,
                                                     struct logged_open *entry);

/* Takes the entry of each system call of any of the process's threads. */
void probe_finder_note_call(struct probe_finder *finder, const struct __ptrace_syscall_info *call);

/* Decides that the events still open are no probes, and frees the finder's memory. */
void probe_finder_keep_all(struct probe_finder *finder);
