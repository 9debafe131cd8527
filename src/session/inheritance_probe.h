/*
 * Finds out whether a new thread inherited the events that we opened on its creator.
 *
 * The kernel has no call for that. But a thread inherits all its creator's events at one instant,
 * so we open one marker before them and one after. A marker writes a record whenever a thread that
 * has it is switched in.
 */
#pragma once

#include "kernel/cpus.h"
#include <sys/types.h>

enum inheritance {
    INHERITED_NONE, /* or the thread has not run yet */
    INHERITED_SOME,
    INHERITED_ALL,
};

struct inheritance_probe;

/* `cpus` must outlive the probe. */
MUST_USE struct pevkit_error *inheritance_probe_create(const struct cpu_list *cpus,
                                                       struct inheritance_probe **probe);
void inheritance_probe_destroy(struct inheritance_probe *probe);

/* Threads that `tid` creates from now on will show at least this level. */
void inheritance_probe_mark(struct inheritance_probe *probe, pid_t tid, enum inheritance level);

/* Reads the markers' records. Call it often enough that their rings do not fill. */
void inheritance_probe_update(struct inheritance_probe *probe);

enum inheritance inheritance_probe_result(const struct inheritance_probe *probe, pid_t tid);

/* False once a marker could not be opened or a record may have been lost. */
bool inheritance_probe_is_reliable(const struct inheritance_probe *probe);
