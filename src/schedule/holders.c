/* Who had the CPU while a task waited for it. */
#include "schedule/machine.h"

static void add_turn(struct schedule *schedule, struct task *task, uint64_t held_ns,
                     struct cpu_holders *found)
{
    if (task == &schedule->idle) {
        found->idle_ns += held_ns;
        return;
    }
    struct cpu_holder *holders = schedule->holders;
    if (task->holder_index >= found->count || holders[task->holder_index].thread != &task->thread) {
        task->holder_index = found->count++;
        holders[task->holder_index] = (struct cpu_holder){&task->thread, 0};
    }
    holders[task->holder_index].held_ns += held_ns;
}

static void add_turns(struct schedule *schedule, const struct cpu *cpu, uint64_t start,
                      uint64_t end, struct cpu_holders *found)
{
    if (!cpu || start >= end)
        return;
    if (cpu->current && cpu->since < end)
        add_turn(schedule, cpu->current, end - MAXIMUM(start, cpu->since), found);
    for (size_t age = 1; age <= MINIMUM(cpu->turn_count, TURNS_KEPT - 1); age++) {
        const struct turn *turn = &cpu->turns[(cpu->turn_count - age) % TURNS_KEPT];
        if (turn->end <= start)
            break;
        if (turn->start < end)
            add_turn(schedule, turn->task, MINIMUM(end, turn->end) - MAXIMUM(start, turn->start),
                     found);
    }
}

struct cpu_holders schedule_find_holders(struct schedule *schedule,
                                         const struct schedule_interval *wait)
{
    struct cpu_holder *holders = schedule->holders;
    struct cpu_holders found = {.threads = holders};
    const struct task *task = (const struct task *)wait->thread;
    uint64_t moved = MINIMUM(MAXIMUM(task->moved_time, wait->start), wait->end);
    add_turns(schedule, schedule_cpu(schedule, task->earlier_queue), wait->start, moved, &found);
    add_turns(schedule, schedule_cpu(schedule, wait->cpu), moved, wait->end, &found);
    for (size_t i = 1; i < found.count; i++) {
        if (holders[i].held_ns <= holders[0].held_ns)
            continue;
        struct cpu_holder longer = holders[i];
        holders[i] = holders[0];
        holders[0] = longer;
    }
    return found;
}
