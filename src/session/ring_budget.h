/* How much ring a session can have, known before any event is opened. */
#pragma once

#include <pevkit/event_list.h>

/* The largest ring for each of the session's CPUs that the locked-memory limits allow, in bytes. */
size_t ring_budget(const struct pevkit_session *session);

/* The ring of a CPU that is not measured, where only names and mappings are recorded. */
enum {
    SIDE_RING_BYTES = 128 << 10,
    LARGEST_RING_BYTES = 1 << 30
};
