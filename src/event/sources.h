/* The kinds of event name. Each parser appends to `specs`, and leaves the modifiers unread. */
#pragma once

#include "event/parser.h"
#include "event/scanner.h"

/* What ends an event's name, a PMU's or a tracepoint system's. */
#define NAME_STOPS ",:/{}()="

static inline struct event_spec event_spec_of(uint32_t type, uint64_t config)
{
    return (struct event_spec){
        .attr = {.type = type, .size = sizeof(struct perf_event_attr), .config = config}};
}

/* After "mem:". */
MUST_USE struct pevkit_error *breakpoint_parse(struct scanner *scanner, struct event_specs *specs);

/* After "SYSTEM:". The matches of a glob get their names. */
MUST_USE struct pevkit_error *tracepoint_parse(struct scanner *scanner, struct word system,
                                               struct event_specs *specs);

/* Sets the type, config, system and format from "SYSTEM:NAME". */
MUST_USE struct pevkit_error *tracepoint_describe(int tracefs, const char *name,
                                                  struct event_spec *spec);

/* After "uprobe:" or "uretprobe:". */
MUST_USE struct pevkit_error *uprobe_parse(struct scanner *scanner, bool on_return,
                                           struct event_specs *specs);

/* Turns a uprobe into a tracepoint that is defined for it. */
MUST_USE struct pevkit_error *uprobe_make_inheritable(struct event_spec *spec);

/* After "PMU/", where the name may be a glob or stand for numbered boxes. */
MUST_USE struct pevkit_error *pmu_event_parse(struct scanner *scanner, struct word pmu,
                                              struct event_specs *specs);

/* A generic hardware event or a raw one: a spec for each type of core. */
MUST_USE struct pevkit_error *core_event_add(struct scanner *scanner, const struct event_spec *spec,
                                             struct event_specs *specs);

/* The next two append nothing if they do not know the name. */

/* A name in the events folder of any PMU. */
MUST_USE struct pevkit_error *pmu_alias_parse(struct scanner *scanner, struct word name,
                                              struct event_specs *specs);
/* A CPU's own name, through libpfm4. The scanner is at its start, and moves only if it is known. */
MUST_USE struct pevkit_error *cpu_event_parse(struct scanner *scanner, struct event_specs *specs);

/* Adds the names that libpfm4 has for this CPU, and a description for each. */
MUST_USE struct pevkit_error *cpu_event_list(struct name_list *names,
                                             struct name_list *descriptions);

/* Gives a spec the CPUs that its PMU covers. */
MUST_USE struct pevkit_error *pmu_bind(struct scanner *scanner, const char *pmu,
                                       struct event_spec *spec);

/* Makes a group of the specs from `first` on, or one for each type of core. */
MUST_USE struct pevkit_error *group_arrange(const struct scanner *scanner, const char *start,
                                            struct event_specs *specs, size_t first);
