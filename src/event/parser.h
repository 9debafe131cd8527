/* Event names in perf's syntax, for every command and the library. */
#pragma once

#include "base/vector.h"
#include <linux/perf_event.h>

struct event_spec {
    char *name; /* as it is shown: what was typed, or one match of a glob */
    struct perf_event_attr attr;
    bool modes_given;  /* :u, :k or :h was typed, so no fallback may change the modes */
    bool group_member; /* in the group of the nearest earlier spec that is not a member */
    char *filter;      /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
    char *tracepoint_system;
    char *tracepoint_format;
    char *cpus; /* the only CPUs that its PMU covers, as a list; or NULL */
    /*
     * One name can need an event on each of several PMUs: the core types of a hybrid CPU, or the
     * boxes of an uncore unit. If this is not 0, add the count to that of the spec so many places
     * earlier, which has the same name.
     */
    size_t summed_distance;
    /* It runs only while the task is on `cpus`: add the shares' running times before scaling. */
    bool one_core_type;
    double scale;           /* a count times this is in `unit`; 0 if the count stands as it is */
    char *unit;             /* such as "Joules", or NULL */
    char *probe_path;       /* the file of a uprobe, which attr.config1 points to */
    char *probe_definition; /* the tracepoint that event_open() defined for it, or NULL */
    bool renamed;           /* by a name= term */
    bool most_precise;      /* :P, so precise_ip is lowered until the kernel accepts it */
    bool weak_group;        /* :W, so the caller opens it alone if its group refuses it */
};

void event_spec_deinit(struct event_spec *spec);
DEFINE_AUTO_VALUE(event_spec)

MUST_USE struct pevkit_error *event_spec_copy(struct event_spec *copy,
                                              const struct event_spec *spec);

struct event_specs {
    VECTOR(struct event_spec) list;
};

void event_specs_deinit(struct event_specs *specs);
DEFINE_AUTO_VALUE(event_specs)

/* Takes the spec's contents and leaves it all zeros. */
MUST_USE struct pevkit_error *event_specs_take(struct event_specs *specs, struct event_spec *spec);

/*
 * Appends the events of a comma-separated list; on failure, none of them. An attr gets its size
 * and what the name says, and nothing else. A filter follows its event in parentheses, so
 * `-e NAMES --filter FILTER` is "NAMES(FILTER)".
 */
MUST_USE struct pevkit_error *event_parse(const char *names, struct event_specs *specs);
