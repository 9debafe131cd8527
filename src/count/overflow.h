/* Routes the signal that an event's overflow raises to the callback that was asked for. */
#pragma once

#include "base/error.h"
#include <pevkit/count.h>

struct overflow_request {
    void (*callback)(const struct pevkit_overflow *overflow); /* NULL for none */
    void *argument;
};

/* Sends the descriptor's overflows to the calling thread. */
MUST_USE struct pevkit_error *overflow_route(int fd, struct overflow_request request,
                                             struct pevkit_set *set, size_t index,
                                             bool caller_is_measured);

/* Signals that are still queued for the set's events are dropped from now on. */
void overflow_forget(const struct pevkit_set *set);
