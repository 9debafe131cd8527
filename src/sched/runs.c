/* Joins each turn on a CPU to the wait before it. */
#include "sched/accounts.h"

enum pevkit_sched_cause cause_of_wait(const struct schedule_interval *wait)
{
    static const enum pevkit_sched_cause causes[] = {
        [WAKE_UNKNOWN] = PEVKIT_SCHED_NO_CAUSE,
        [WAKE_THREAD] = PEVKIT_SCHED_WOKEN_BY_THREAD,
        [WAKE_SOFT_INTERRUPT] = PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT,
        [WAKE_INTERRUPT] = PEVKIT_SCHED_WOKEN_BY_INTERRUPT,
    };
    if (wait->state == SCHEDULE_RUNNABLE && wait->before == SCHEDULE_RUNNING)
        return PEVKIT_SCHED_PREEMPTED;
    return wait->before == SCHEDULE_ABSENT ? PEVKIT_SCHED_CREATED : causes[wait->wake.source];
}

static char end_state(const struct schedule_interval *turn)
{
    static const char letters[] = {[SLEEP_UNKNOWN] = 'B',
                                   [SLEEP_INTERRUPTIBLE] = 'S',
                                   [SLEEP_UNINTERRUPTIBLE] = 'D',
                                   [SLEEP_STOPPED] = 'T',
                                   [SLEEP_IDLE] = 'I'};
    switch (turn->after) {
    case SCHEDULE_BLOCKED:
        return letters[turn->sleep];
    case SCHEDULE_RUNNABLE:
        return 'R';
    case SCHEDULE_ABSENT:
        return 'X';
    default:
        return 0;
    }
}

static struct pevkit_sched_task describe_task(const struct schedule_thread *thread)
{
    return (struct pevkit_sched_task){thread->name[0] ? thread->name : NULL, thread->pid,
                                      thread->tid, thread->kernel_id};
}

static uint64_t whole_length(const struct schedule_interval *interval)
{
    bool whole = interval->before != SCHEDULE_UNRECORDED && interval->after != SCHEDULE_UNRECORDED;
    return whole ? interval->end - interval->start : PEVKIT_SCHED_UNKNOWN_TIME;
}

static struct pevkit_error *give_turn(const struct pevkit_sched *sched,
                                      const struct account *account,
                                      const struct schedule_interval *turn)
{
    bool waited = turn->before == SCHEDULE_RUNNABLE;
    struct pevkit_sched_run run = {
        .task = describe_task(turn->thread),
        .is_target = turn->thread->is_target,
        .cpu = turn->cpu,
        .end_ns = turn->end,
        .off_cpu_ns = account->off_cpu_since ? turn->start - account->off_cpu_since
                                             : PEVKIT_SCHED_UNKNOWN_TIME,
        .delay_ns = waited ? account->delay_ns : PEVKIT_SCHED_UNKNOWN_TIME,
        .running_ns = turn->start_is_late ? PEVKIT_SCHED_UNKNOWN_TIME : whole_length(turn),
        .end_state = end_state(turn),
        .cause = waited ? account->cause : PEVKIT_SCHED_NO_CAUSE,
    };
    struct pevkit_sched_task waker;
    if (waited && account->waker) {
        waker = describe_task(account->waker);
        run.waker = &waker;
    }
    return sched->options.visit_run(sched->options.context, &run);
}

struct pevkit_error *runs_follow(const struct pevkit_sched *sched, struct account *account,
                                 const struct schedule_interval *interval, bool chosen)
{
    if (interval->state == SCHEDULE_RUNNING) {
        if (chosen)
            TRY(give_turn(sched, account, interval));
        account->off_cpu_since = interval->end;
    } else if (interval->state == SCHEDULE_RUNNABLE) {
        account->delay_ns = whole_length(interval);
        account->cause = cause_of_wait(interval);
        account->waker = interval->wake.waker;
    } else if (interval->state == SCHEDULE_UNKNOWN) {
        account->off_cpu_since = 0;
    }
    return NULL;
}
