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
