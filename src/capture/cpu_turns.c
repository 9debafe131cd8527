#include "capture/cpu_turns.h"

#include "base/clock.h"
#include "base/thread.h"
#include "session/event_list.h"

#define TURN_NS (40 * NS_PER_MS)
#define LONGEST_WAIT_NS (10 * NS_PER_MS)

enum {
    PAUSE_PER_WAIT = 100,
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
    if (now < turns->end_ns)
        return;
    cpu_set_t allowed;
    int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    int chosen = cpu_turns_choose(turns, &allowed, current);
    if (chosen != current)
        thread_move(chosen);
    /* A long wait means a queue of threads there, or a real-time task. Moving then only costs. */
    uint64_t wait = clock_now_ns() - now;
    bool is_crowded = wait > LONGEST_WAIT_NS;
    *turns = (struct cpu_turns){.end_ns = now + (is_crowded ? PAUSE_PER_WAIT * wait : TURN_NS)};
    drain_thread_follow(list->drain_thread, is_crowded ? -1 : chosen, &allowed);
}
