/*
 * Named, nested regions of code, counted for each thread and summed in constant memory.
 *
 * The events are those of the environment variable PEVKIT_REGIONS_EVENTS, or else those given to
 * pevkit_regions_configure(), or else task-clock, page faults, cycles and instructions. If
 * PEVKIT_REGIONS_OUTPUT names a file, each process appends its summary to it at exit, as one line
 * of JSON. Any thread may make these calls. A forked child starts with no totals.
 */
#pragma once

#include <pevkit/count.h>
#include <stdio.h>

/* Chooses the events, in perf's syntax, before the first region. */
PEVKIT_API struct pevkit_error *pevkit_regions_configure(const char *events);

/* Enters a region on the calling thread, inside any that it is in already. */
PEVKIT_API struct pevkit_error *pevkit_region_begin(const char *name);

/* Leaves the calling thread's innermost region, which must have this name. */
PEVKIT_API struct pevkit_error *pevkit_region_end(const char *name);

/* The totals of one region's finished entries, which include those of the regions inside it. */
struct pevkit_region {
    pid_t tid; /* 0 for the sum of the threads that exited after the first 1,024 to do so */
    const char *name;
    size_t depth; /* 0 for an outermost region */
    uint64_t entries;
    uint64_t real_ns;
    size_t event_count;
    const char *const *event_names;
    const struct pevkit_reading *readings;
    const bool *user_only; /* for each event, as in struct pevkit_set_event */
};

/*
 * Calls `visit` on every region: thread by thread, each region before those inside it. `visit`
 * must make no region call. An error from it ends the walk and is returned.
 */
PEVKIT_API struct pevkit_error *pevkit_regions_visit(
    struct pevkit_error *(*visit)(const struct pevkit_region *region, void *argument),
    void *argument);

/* Writes the summary of every thread's regions as JSON. */
PEVKIT_API struct pevkit_error *pevkit_regions_write_json(FILE *out);
