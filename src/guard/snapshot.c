#include "guard/snapshot.h"

#include "guard/space.h"

enum {
    /* A path that lies beside a range is enough to need a copy, so most must be cheap. */
    LARGEST_ROUTINE_COPY = 2 << 20,
    LARGEST_COPY = 256 << 20,
    COMPARED_BLOCK = 64 * 1024
};

struct span {
    uint64_t start, end;
};

void snapshot_deinit(struct snapshot *snapshot)
{
    buffer_deinit(&snapshot->ranges);
}

static void take_window(struct snapshot *snapshot, const struct guarded_thread *thread)
{
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++) {
        uint64_t address = thread->call.arguments[i];
        vector_for_each(range, &thread->space->ranges) {
            if (address + PRESUMED_REACH <= range->address ||
                address >= range->address + range->size)
                continue;
            snapshot->starts_in_range |= address >= range->address;
            if (snapshot->window.size)
                continue;
            snapshot->window.address = address;
            snapshot->window.size =
                space_read_some(thread->space, address, snapshot->window_bytes, PRESUMED_REACH);
        }
    }
}

static bool take_ranges(struct buffer *copy, const struct space *space, uint64_t most)
{
    uint64_t total = 0;
    vector_for_each(range, &space->ranges)
        total += range->size;
    if (total > most || (total && !buffer_reserve(copy, total)))
        return false;
    uint8_t *next = copy->bytes;
    vector_for_each(range, &space->ranges) {
        if (!space_read(space, range->address, next, range->size))
            return false;
        next += range->size;
    }
    copy->size = total;
    return true;
}

void snapshot_take(struct snapshot *snapshot, struct guarded_thread *thread,
                   enum snapshot_extent extent)
{
    take_window(snapshot, thread);
    snapshot->is_indirect = extent == SNAPSHOT_INDIRECT;
    snapshot->is_partial =
        extent != SNAPSHOT_ARGUMENTS &&
        !take_ranges(&snapshot->ranges, thread->space,
                     snapshot->is_indirect ? LARGEST_COPY : LARGEST_ROUTINE_COPY);
}

static struct span join(struct span a, struct span b)
{
    if (a.start >= a.end || b.start >= b.end)
        return a.start < a.end ? a : b;
    return (struct span){MINIMUM(a.start, b.start), MAXIMUM(a.end, b.end)};
}

/* From the first byte that differs to the last. */
static struct span find_change(const struct space *space, uint64_t address, const uint8_t *before,
                               uint64_t size)
{
    struct span change = {0};
    uint8_t after[COMPARED_BLOCK];
    for (uint64_t at = 0; at < size; at += sizeof after) {
        size_t end = space_read_some(space, address + at, after, MINIMUM(size - at, sizeof after));
        if (memcmp(after, before + at, end) == 0)
            continue;
        size_t first = 0;
        while (after[first] == before[at + first])
            first++;
        while (after[end - 1] == before[at + end - 1])
            end--;
        change = join(change, (struct span){address + at + first, address + at + end});
    }
    return change;
}

void snapshot_report(const struct snapshot *snapshot, struct guarded_thread *thread)
{
    struct guard *guard = thread->guard;
    const struct access *window = &snapshot->window;
    machine_registers registers;
    if (!tracee_get_registers(thread->traced->tid, &registers)) {
        snapshot_give_up(snapshot, guard);
        return;
    }
    /* One buffer was written from end to end, even where it left a small range as it was. */
    struct span written =
        find_change(thread->space, window->address, snapshot->window_bytes, window->size);
    bool has_seen = written.start < written.end;
    uint64_t offset = 0;
    for (size_t i = 0; i < thread->space->ranges.count; i++) {
        struct guard_range range = thread->space->ranges.items[i];
        const uint8_t *copy = snapshot->ranges.size ? snapshot->ranges.bytes + offset : NULL;
        offset += range.size;
        struct span change = {MAXIMUM(written.start, range.address),
                              MINIMUM(written.end, range.address + range.size)};
        if (copy)
            change = join(change, find_change(thread->space, range.address, copy, range.size));
        if (change.start >= change.end)
            continue;
        has_seen = true;
        struct guard_hit hit = {
            .range = &range,
            .thread = thread->traced,
            .registers = &registers,
            .address = change.start,
            .size = change.end - change.start,
            .writes = true,
            .by_kernel = true,
            .old_bytes = copy ? copy + (change.start - range.address)
                              : snapshot->window_bytes + (change.start - window->address),
        };
        if (range.writes)
            guard_check(guard, guard->client.report(guard->client.context, &hit));
    }
    if (!has_seen || snapshot->is_partial)
        snapshot_give_up(snapshot, guard);
}

/* An argument that the call does not take may point into a range too, so that proves less. */
void snapshot_give_up(const struct snapshot *snapshot, struct guard *guard)
{
    guard->unseen_calls += snapshot->starts_in_range || snapshot->is_indirect;
    guard->may_have_missed_calls |= snapshot->is_indirect;
}
