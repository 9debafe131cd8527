/* A profile of what is running now, for a display that is redrawn every second or so. */
#pragma once

#include <pevkit/capture.h>

struct pevkit_live;

/* Opens one event on a session that has not started, and starts the session. */
PEVKIT_API struct pevkit_error *pevkit_live_start(struct pevkit_session *session,
                                                  const struct pevkit_capture_options *options,
                                                  struct pevkit_live **live);

/* Stops sampling and frees a live profile. */
PEVKIT_API void pevkit_live_destroy(struct pevkit_live *live);

/* Takes in samples, waiting for them up to `timeout_ms`. Call it many times a second. */
PEVKIT_API struct pevkit_error *pevkit_live_collect(struct pevkit_live *live, int timeout_ms);

struct pevkit_live_status {
    const char *event;
    uint64_t samples;      /* since the refresh before */
    uint64_t lost_records; /* ever */
};

/* Halves the weight of all that has been shown, and adds the samples collected since. */
PEVKIT_API struct pevkit_error *pevkit_live_refresh(struct pevkit_live *live,
                                                    const struct pevkit_live_status **status);

/* Its strings last as long as the live profile. */
struct pevkit_live_row {
    const char *function;
    const char *module; /* the last part of its path; "" if there is none */
    double self_percent;
    double total_percent;
};

/*
 * With an empty `path`, gives every function, the hottest first. Otherwise the path is a function
 * and a chain of its callers, and this gives the callers of the last of them, with the shares of
 * the first function's self and total that came that way. The rows last until the next call.
 */
PEVKIT_API struct pevkit_error *pevkit_live_rows(struct pevkit_live *live,
                                                 const struct pevkit_live_row *path, size_t depth,
                                                 const struct pevkit_live_row **rows,
                                                 size_t *count);

/* Returns the fallbacks that sampling took. */
PEVKIT_API const struct pevkit_notices *pevkit_live_notices(const struct pevkit_live *live);
