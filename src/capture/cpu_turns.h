/*
 * Moves the recorder off the CPUs that the target keeps busy. If it keeps them all busy, each has
 * the recorder in turn. The scheduler would leave it on one, and the target's thread there would
 * bear all of its cost and finish last.
 */
#pragma once

#include <pevkit/event_list.h>
#include <sched.h>

/* All zeros has seen no record. */
struct cpu_turns {
    uint64_t end_ns;
    uint32_t records[CPU_SETSIZE]; /* in this turn */
};

static inline void cpu_turns_observe(struct cpu_turns *turns, const struct pevkit_record *record)
{
    if (record->cpu < CPU_SETSIZE)
        turns->records[record->cpu]++;
}

/* Where a thread that is on `current` belongs in the next turn. */
int cpu_turns_choose(const struct cpu_turns *turns, const cpu_set_t *allowed, int current);

/* At the end of a turn, moves the calling thread, and the list's drain thread after it. */
void cpu_turns_take(struct cpu_turns *turns, struct pevkit_event_list *list);
