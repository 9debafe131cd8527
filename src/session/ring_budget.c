#include "session/ring_budget.h"

#include "kernel/ring.h"
#include "session/target.h"

enum {
    LARGEST_BURST_RING = 32 << 20,
    ALL_BURST_RINGS = 256 << 20
};

size_t ring_budget(const struct pevkit_session *session)
{
    const struct target *target = session_target(session);
    size_t page = ring_page_size();
    size_t measured = target->cpus.list.count;
    size_t others = (target->online_cpus.list.count - measured) * (SIDE_RING_BYTES + page);
    size_t lockable = ring_lockable_bytes();
    size_t share = (lockable - MINIMUM(lockable, others)) / measured;
    size_t size = LARGEST_RING_BYTES;
    while (size > page && size + page > share)
        size /= 2;
    return size;
}

size_t ring_budget_for_bursts(const struct pevkit_session *session)
{
    size_t share = ALL_BURST_RINGS / session_target(session)->cpus.list.count;
    size_t size = LARGEST_BURST_RING;
    while (size > LARGEST_DEFAULT_RING && size > share)
        size /= 2;
    size_t budget = ring_budget(session);
    return MINIMUM(size, budget);
}
