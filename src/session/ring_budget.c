#include "session/ring_budget.h"

#include "kernel/ring.h"
#include "session/target.h"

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
