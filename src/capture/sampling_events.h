/* Opens and maps the events that a capture's options describe. */
#pragma once

#include "base/notices.h"
#include <pevkit/capture.h>
#include <pevkit/event_list.h>

struct sampling_events {
    struct pevkit_event_list *list;
    size_t sampled_count; /* the list's first events; with a delay they are enabled manually */
};

MUST_USE struct pevkit_error *sampling_events_open(struct sampling_events *events,
                                                   struct pevkit_session *session,
                                                   const struct pevkit_capture_options *options,
                                                   struct pevkit_notices *notices);
void sampling_events_deinit(struct sampling_events *events);

void sampling_ask_for_stacks(struct perf_event_attr *attr,
                             const struct pevkit_capture_options *options, size_t stack_bytes);

/* How much of a stack to copy where pevkit does that itself, and not the kernel; 0 for none. */
size_t sampling_own_copy_size(const struct pevkit_capture_options *options);
