#include "guard/space.h"

static bool cut_to_range(struct access *access, const struct guard_range *range)
{
    uint64_t start = MAXIMUM(access->address, range->address);
    uint64_t end = MINIMUM(access->address + access->size, range->address + range->size);
    access->address = start;
    access->size = end - start;
    return start < end;
}

uint64_t space_keep_old_bytes(struct guarded_thread *thread, const struct access *access)
{
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    vector_for_each(range, &thread->space->ranges) {
        struct access part = *access;
        if (access->writes && cut_to_range(&part, range)) {
            start = MINIMUM(start, part.address);
            end = MAXIMUM(end, part.address + part.size);
        }
    }
    struct buffer *old = &thread->guard->old_bytes;
    old->size = 0;
    if (start < end && buffer_reserve(old, end - start))
        old->size = space_read_some(thread->space, start, old->bytes, end - start);
    guard_check(thread->guard, buffer_status(old));
    return start;
}

void space_report(struct guarded_thread *thread, const machine_registers *registers,
                  const struct access accesses[MOST_ACCESSES], uint64_t old_start, bool by_kernel)
{
    struct guard *guard = thread->guard;
    for (size_t i = 0; i < thread->space->ranges.count; i++) {
        struct guard_range range = thread->space->ranges.items[i];
        struct guard_hit hit = {&range, thread->traced, registers, .by_kernel = by_kernel};
        for (size_t k = 0; k < MOST_ACCESSES; k++) {
            struct access part = accesses[k];
            if (!cut_to_range(&part, &range))
                continue;
            if (!hit.writes) {
                hit.address = part.address;
                hit.size = part.size;
            }
            hit.reads |= part.reads;
            hit.writes |= part.writes;
        }
        if (hit.writes && hit.address >= old_start &&
            hit.address + hit.size <= old_start + guard->old_bytes.size)
            hit.old_bytes = guard->old_bytes.bytes + (hit.address - old_start);
        if ((hit.reads && range.reads) || (hit.writes && range.writes))
            guard_check(guard, guard->client.report(guard->client.context, &hit));
    }
}
