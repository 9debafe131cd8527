/* The changes of a task's state, each of which ends an interval. */
#include "base/clock.h"
#include "schedule/machine.h"

/* A task on its way to sleep can be woken before its switch out, but only just before. */
#define EARLY_WAKE_NS NS_PER_MS

static uint64_t now(const struct schedule *schedule)
{
    return schedule->totals.end;
}

/* Any CPU may have run a waiting task, but only its own could have stopped a running one. */
static bool spans_a_loss(const struct schedule *schedule, const struct schedule_interval *open)
{
    if (LIKELY(schedule->loss_time <= open->start))
        return false;
    const struct cpu *cpu = schedule_cpu(schedule, open->cpu);
    return open->state != SCHEDULE_RUNNING || !cpu ||
           MAXIMUM(cpu->loss_time, schedule->unplaced_loss_time) > open->start;
}

static struct pevkit_error *enter_at(struct schedule *schedule, struct task *task,
                                     enum schedule_state state, uint64_t time)
{
    struct schedule_interval *open = &task->open;
    if (spans_a_loss(schedule, open))
        open->state = SCHEDULE_UNKNOWN;
    /* A wait with no end in sight may have ended in a break, unseen like all that followed. */
    if (open->state == SCHEDULE_RUNNABLE && state != SCHEDULE_RUNNING &&
        schedule->break_time > open->start)
        open->state = SCHEDULE_UNKNOWN;
    open->end = time;
    open->after = state;
    TRY(schedule->visit(schedule->context, open));
    if (state != SCHEDULE_BLOCKED)
        open->sleep = SLEEP_UNKNOWN;
    if (state != SCHEDULE_RUNNABLE)
        open->wake = (struct schedule_wake){0};
    open->start_is_late = false;
    open->before = open->state;
    open->state = state;
    open->start = time;
    return NULL;
}

static struct pevkit_error *enter(struct schedule *schedule, struct task *task,
                                  enum schedule_state state)
{
    return enter_at(schedule, task, state, now(schedule));
}

/* For the first sight of a task that is older than the recording. */
static void assume_since_start(const struct schedule *schedule, struct task *task,
                               enum schedule_state state)
{
    if (task->open.state != SCHEDULE_UNRECORDED)
        return;
    task->open.state = state;
    task->open.start = schedule->totals.start;
}

void task_begin(struct schedule *schedule, struct task *task, enum schedule_state state)
{
    task->open.before = SCHEDULE_ABSENT;
    task->open.state = state;
    task->open.start = now(schedule);
}

static void give_cpu(struct schedule *schedule, struct cpu *cpu, struct task *task)
{
    cpu->current = task;
    cpu->since = now(schedule);
}

static void count_break(struct schedule *schedule)
{
    schedule->totals.breaks++;
    schedule->break_time = now(schedule);
}

/* It left its CPU unseen, so nobody knows when, or who has that CPU now. */
static void lose_track(struct schedule *schedule, struct task *task)
{
    if (task->open.state != SCHEDULE_RUNNING)
        return;
    task->open.state = SCHEDULE_UNKNOWN;
    struct cpu *cpu = schedule_cpu(schedule, task->open.cpu);
    if (cpu && cpu->current == task)
        cpu->current = NULL;
}

struct pevkit_error *task_wake(struct schedule *schedule, struct task *task,
                               struct schedule_wake wake)
{
    assume_since_start(schedule, task, SCHEDULE_BLOCKED);
    if (task->open.state == SCHEDULE_RUNNING) {
        task->early_wake = wake;
        task->early_wake_time = now(schedule);
    }
    /* Only a task that was preempted on its way to sleep can be woken while it is runnable. */
    if (task->open.state == SCHEDULE_RUNNABLE && task->open.before != SCHEDULE_RUNNING &&
        schedule->totals.sees_every_task)
        task->open.state = SCHEDULE_UNKNOWN;
    if (task->open.state != SCHEDULE_BLOCKED && task->open.state != SCHEDULE_UNKNOWN)
        return NULL;
    task->open.wake = wake;
    return enter(schedule, task, SCHEDULE_RUNNABLE);
}

/* With no wake-up before its first turn, it was either queued already or woken unseen. */
static enum schedule_state state_before_first_turn(const struct schedule *schedule,
                                                   const struct task *task)
{
    if (!task->described && schedule->totals.sees_every_task)
        return SCHEDULE_UNKNOWN;
    return task->was_queued ? SCHEDULE_RUNNABLE : SCHEDULE_BLOCKED;
}

static struct pevkit_error *start_running(struct schedule *schedule, struct task *task,
                                          struct cpu *cpu)
{
    if (cpu)
        give_cpu(schedule, cpu, task);
    if (task == &schedule->idle)
        return NULL;
    task->early_wake_time = 0;
    task->open.cpu = cpu ? cpu->number : PEVKIT_UNKNOWN_ID;
    return enter(schedule, task, SCHEDULE_RUNNING);
}

struct pevkit_error *task_switch_in(struct schedule *schedule, struct task *task, struct cpu *cpu)
{
    if (task == &schedule->idle)
        return start_running(schedule, task, cpu);
    assume_since_start(schedule, task, state_before_first_turn(schedule, task));
    if (UNLIKELY(task->open.state == SCHEDULE_RUNNING)) {
        if (!spans_a_loss(schedule, &task->open))
            count_break(schedule);
        lose_track(schedule, task);
    }
    if (task->open.state == SCHEDULE_BLOCKED && task->early_wake_time &&
        task->early_wake_time + EARLY_WAKE_NS > task->open.start) {
        task->open.wake = task->early_wake;
        TRY(enter_at(schedule, task, SCHEDULE_RUNNABLE, task->open.start));
    }
    return start_running(schedule, task, cpu);
}

static bool is_known_to_run(const struct schedule *schedule, const struct task *task,
                            const struct cpu *cpu)
{
    if (cpu && cpu->current != task)
        return false;
    if (task == &schedule->idle)
        return MAXIMUM(cpu->loss_time, schedule->unplaced_loss_time) <= cpu->since;
    return task->open.state == SCHEDULE_RUNNING && !spans_a_loss(schedule, &task->open);
}

/* With the whole chain of switches, the task's state is known until the chain's last link. */
static struct pevkit_error *mend_break(struct schedule *schedule, struct task *task,
                                       struct cpu *cpu)
{
    uint64_t last_link = schedule->totals.sees_every_task ? cpu->since : 0;
    struct task *displaced = cpu ? cpu->current : NULL;
    bool is_break =
        displaced && MAXIMUM(cpu->loss_time, schedule->unplaced_loss_time) <= cpu->since;
    if (displaced)
        lose_track(schedule, displaced);
    if (task != &schedule->idle) {
        lose_track(schedule, task);
        assume_since_start(schedule, task, SCHEDULE_UNKNOWN);
        if (task->open.state != SCHEDULE_UNKNOWN && last_link > task->open.start)
            TRY(enter_at(schedule, task, SCHEDULE_UNKNOWN, last_link));
        task->open.state = SCHEDULE_UNKNOWN;
    }
    if (is_break)
        count_break(schedule);
    TRY(start_running(schedule, task, cpu));
    task->open.start_is_late = true;
    return NULL;
}

struct pevkit_error *task_found_running(struct schedule *schedule, struct task *task,
                                        struct cpu *cpu)
{
    if (LIKELY(is_known_to_run(schedule, task, cpu)))
        return NULL;
    bool first_sight = task == &schedule->idle || task->open.state == SCHEDULE_UNRECORDED;
    if (!first_sight || (cpu && cpu->since && schedule->totals.sees_every_task) ||
        schedule->loss_time)
        return mend_break(schedule, task, cpu);
    if (cpu) {
        uint64_t since = MAXIMUM(cpu->since, schedule->totals.start);
        give_cpu(schedule, cpu, task);
        cpu->since = since;
        task->open.cpu = cpu->number;
    }
    if (task != &schedule->idle)
        assume_since_start(schedule, task, SCHEDULE_RUNNING);
    return NULL;
}

struct pevkit_error *task_switch_out(struct schedule *schedule, struct task *task, struct cpu *cpu,
                                     enum schedule_state state)
{
    if (cpu) {
        cpu->turns[cpu->turn_count++ % TURNS_KEPT] = (struct turn){task, cpu->since, now(schedule)};
        give_cpu(schedule, cpu, NULL);
    }
    return task == &schedule->idle ? NULL : enter(schedule, task, state);
}

struct pevkit_error *task_vanish(struct schedule *schedule, struct task *task)
{
    if (task->open.state == SCHEDULE_UNRECORDED ||
        (schedule->has_switch_records && !task->thread.is_target)) {
        task->open.state = SCHEDULE_ABSENT;
        return NULL;
    }
    lose_track(schedule, task);
    task->open.state = SCHEDULE_UNKNOWN;
    return enter(schedule, task, SCHEDULE_ABSENT);
}

static bool every_cpu_has_switched(const struct schedule *schedule)
{
    vector_for_each(cpu, &schedule->cpus)
        if (!*cpu || !(*cpu)->since)
            return false;
    return schedule->totals.sees_every_task && schedule->cpus.count > 1;
}

struct pevkit_error *task_outlast(struct schedule *schedule, struct task *task)
{
    if (task->open.state == SCHEDULE_UNRECORDED) {
        if (!task->thread.is_target || !task->described)
            return NULL;
        /* Queued without a switch: it had a CPU throughout, unless all are accounted for. */
        assume_since_start(schedule, task,
                           !task->was_queued                  ? SCHEDULE_BLOCKED
                           : every_cpu_has_switched(schedule) ? SCHEDULE_UNKNOWN
                                                              : SCHEDULE_RUNNING);
    }
    if (task_is_gone(task) || (schedule->has_switch_records && !task->thread.is_target))
        return NULL;
    return enter(schedule, task, SCHEDULE_UNRECORDED);
}
