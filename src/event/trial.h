/* Opens that only ask the kernel a question. Their events are disabled, so they count nothing. */
#pragma once

#include "event/open.h"

#define OWN_THREAD ((struct event_place){.pid = 0, .cpu = -1, .group_fd = -1})

/* A descriptor, or -1 with errno set. */
int trial_open(struct perf_event_attr attr, struct event_place place);

/* The errno of the open, or 0 if it succeeds. */
int trial_errno(struct perf_event_attr attr, struct event_place place);

/* Whether the kernel finds these settings invalid even on the plainest of events. */
bool trial_rejects_settings(struct perf_event_attr settings);

/* Whether the kernel would let the caller open that event, with or without kernel mode. */
bool trial_may_measure(bool kernel_mode);
