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
};

void event_spec_deinit(struct event_spec *spec);

struct event_specs {
    VECTOR(struct event_spec) list;
};

void event_specs_deinit(struct event_specs *specs);
DEFINE_AUTO_VALUE(event_specs)

/* Appends the events of a comma-separated list; on failure, none of them. */
MUST_USE struct pevkit_error *event_parse(const char *names, struct event_specs *specs);
