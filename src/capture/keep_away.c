#include "capture/keep_away.h"

enum {
    RECORDS_PER_VOTE = 4096
};

void keep_away_end(struct keep_away *keeper)
{
    if (keeper->is_away)
        sched_setaffinity(0, sizeof keeper->allowed, &keeper->allowed);
    keeper->is_away = false;
}

/* The kernel refuses to leave the thread with no CPU, and it then stays. */
static void avoid(struct keep_away *keeper, uint32_t cpu)
{
    if (keeper->is_away && keeper->avoided == cpu)
        return;
    keep_away_end(keeper);
    if (cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof keeper->allowed, &keeper->allowed) != 0)
        return;
    cpu_set_t others = keeper->allowed;
    CPU_CLR(cpu, &others);
    keeper->is_away = sched_setaffinity(0, sizeof others, &others) == 0;
    keeper->avoided = cpu;
}

void keep_away_observe(struct keep_away *keeper, uint32_t cpu)
{
    if (keeper->lead == 0)
        keeper->leader = cpu;
    keeper->lead = cpu == keeper->leader ? keeper->lead + 1 : keeper->lead - 1;
    if (++keeper->count < RECORDS_PER_VOTE)
        return;
    if (keeper->lead > RECORDS_PER_VOTE / 2)
        avoid(keeper, keeper->leader);
    else
        keep_away_end(keeper);
    keeper->count = keeper->lead = 0;
}
