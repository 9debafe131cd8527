/* The library's one way to open an event. */
#pragma once

#include "base/notices.h"
#include "event/parser.h"

/* perf_event_open's arguments after the attr. PERF_FLAG_FD_CLOEXEC is always added. */
struct event_place {
    pid_t pid;
    int cpu;
    int group_fd;
    unsigned long flags;
};

/*
 * Opens the event and applies its filter. Where the kernel refuses, this may change the spec and
 * try again: silently for what an older kernel lacks and the caller can see in the attr
 * (PERF_FORMAT_LOST, build ids), and with a notice for user mode only or a lower rate. It raises
 * the soft descriptor limit when that runs out. An error carries the errno, the cause and the
 * remedy, and leaves the attr as it was asked for.
 *
 * Events that could only count 0 in user mode (switches, migrations, most tracepoints) do not fall
 * back to it. An inherited uprobe becomes a tracepoint, whose definition goes with the spec: close
 * the descriptors first.
 *
 * With PERF_TEST_ATTR set, the event is dumped into that folder.
 */
MUST_USE struct pevkit_error *event_open(struct event_spec *spec, const struct event_place *place,
                                         struct pevkit_notices *notices, int *fd);

struct event_role {
    const struct perf_event_attr *leader; /* of `group_fd`, for explaining a refusal; or NULL */
    bool is_trial;                        /* it will be closed unused, so no dump has it */
    int handled_errno; /* a refusal that will not be shown, so its cause is not looked for */
};

MUST_USE struct pevkit_error *event_open_as(struct event_spec *spec,
                                            const struct event_place *place, struct event_role role,
                                            struct pevkit_notices *notices, int *fd);

/* Whether an open failed because perf events are forbidden or absent, and not for its settings. */
bool event_error_is_refusal(const struct pevkit_error *error);
