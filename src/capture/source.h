/* Where a capture's records come from. Each kind of source begins with this struct. */
#pragma once

#include "base/notices.h"
#include "capture/recorder.h"

struct source {
    const struct source_methods *methods;
    struct pevkit_session *session;
    struct pevkit_notices *notices;
    bool close_in_background;
    uint64_t end_ns;                         /* set as it is disabled */
    VECTOR(struct pevkit_event_info) events; /* each at its index */
};

struct source_methods {
    /* Just before the session starts. */
    struct pevkit_error *(*enable)(struct source *source);
    /* Waits a little if there is nothing to do, and records a bounded batch. */
    struct pevkit_error *(*turn)(struct source *source, struct recorder *recorder);
    struct pevkit_error *(*disable)(struct source *source);
    /* Records all that is left. */
    struct pevkit_error *(*drain)(struct source *source, struct recorder *recorder);
    /* Releases what the kind of source adds to this struct. */
    void (*deinit)(struct source *source);
};

/* Each sets `*source` as soon as there is something to destroy, even if it then fails. */
typedef struct pevkit_error *source_opener(struct pevkit_session *session,
                                           const struct pevkit_capture_options *options,
                                           struct pevkit_notices *notices, struct source **source);

source_opener event_source_open;  /* samples of perf events */
source_opener wall_source_open;   /* those, and switches and the stacks of waits */
source_opener traced_source_open; /* either, through ptrace, for a command */
