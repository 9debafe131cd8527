/* How much ring a session can have, known before any event is opened. */
#pragma once

#include <pevkit/event_list.h>

/* The largest ring for each of the session's CPUs that the locked-memory limits allow, in bytes. */
size_t ring_budget(const struct pevkit_session *session);

/* As much of that as is worth having for stack copies that come in bursts. */
size_t ring_budget_for_bursts(const struct pevkit_session *session);

enum {
    SIDE_RING_BYTES = 128 << 10, /* for the names and mappings of a CPU that is not measured */
    LARGEST_DEFAULT_RING = 4 << 20,
    LARGEST_RING_BYTES = 1 << 30
};
