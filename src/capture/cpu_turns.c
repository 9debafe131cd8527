#include "capture/cpu_turns.h"

#include "base/clock.h"
#include "base/thread.h"
#include "session/event_list.h"

#define TURN_NS (40 * NS_PER_MS)

enum {
    QUIET_DIVISOR = 4,  /* a quiet CPU has at most this fraction of the busiest one's records */
    FEWEST_RECORDS = 16 /* a CPU with fewer in a turn is quiet, whatever the others have */
};

int cpu_turns_choose(const struct cpu_turns *turns, const cpu_set_t *allowed, int current)
{
    uint32_t quiet = FEWEST_RECORDS - 1;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        quiet = MAXIMUM(quiet, turns->records[cpu] / QUIET_DIVISOR);
    if (turns->records[current] <= quiet)
        return current;
    int next = current;
    for (size_t step = 1; step < CPU_SETSIZE; step++) {
        size_t cpu = ((size_t)current + step) % CPU_SETSIZE;
        if (!CPU_ISSET(cpu, allowed))
            continue;
        if (turns->records[cpu] <= quiet)
            return (int)cpu;
        if (next == current)
            next = (int)cpu;
    }
    return next;
}

void cpu_turns_take(struct cpu_turns *turns, struct pevkit_event_list *list)
{
    uint64_t now = clock_now_ns();
    if (now < turns->end_ns || turns->has_given_up)
        return;
    cpu_set_t allowed;
    int current = sched_getcpu();
    turns->has_given_up = current < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0;
    if (turns->has_given_up)
        return;
    int chosen = cpu_turns_choose(turns, &allowed, current);
    if (chosen != current)
        thread_move(chosen);
    uint64_t arrival = clock_now_ns();
    /* A real-time task may be holding that CPU. */
    *turns =
        (struct cpu_turns){.end_ns = arrival + TURN_NS, .has_given_up = arrival - now > TURN_NS};
    drain_thread_follow(list->drain_thread, turns->has_given_up ? -1 : chosen, &allowed);
}
