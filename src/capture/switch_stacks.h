/*
 * The stack at each switch, from the sched_switch tracepoint. It has rings of its own, so that a
 * flood costs stacks and never durations, and it is turned off whenever it is over its ration.
 */
#pragma once

#include "base/error.h"
#include <pevkit/capture.h>
#include <pevkit/event_list.h>

/* All zeros is none. */
struct switch_stacks {
    struct pevkit_event_list *list;
    struct pevkit_event *event;
    uint64_t paid_until; /* stacks are rationed by the clock */
    bool is_paused;
};

MUST_USE struct pevkit_error *switch_stacks_open(struct switch_stacks *stacks,
                                                 struct pevkit_session *session,
                                                 const struct pevkit_capture_options *options);
void switch_stacks_deinit(struct switch_stacks *stacks);

/* The next sample, or NULL. */
MUST_USE struct pevkit_error *switch_stacks_next(struct switch_stacks *stacks,
                                                 const struct pevkit_record **record);

/* Pauses or resumes the event, as the ration allows. */
MUST_USE struct pevkit_error *switch_stacks_ration(struct switch_stacks *stacks, uint64_t now);
