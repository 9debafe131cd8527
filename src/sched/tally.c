/* Adds each interval to its thread's account. */
#include "sched/accounts.h"

static struct pevkit_error *find_account(struct pevkit_sched *sched,
                                         const struct schedule_thread *thread,
                                         struct account **account)
{
    TRY(vector_extend_to(&sched->by_serial, (size_t)thread->serial + 1));
    if (LIKELY(*account = sched->by_serial.items[thread->serial]))
        return NULL;
    TRY_ALLOC(*account = arena_allocate(&sched->storage, sizeof **account));
    (*account)->thread = thread;
    (*account)->index = (uint32_t)sched->threads.count;
    (*account)->last_cpu = PEVKIT_UNKNOWN_ID;
    sched->by_serial.items[thread->serial] = *account;
    return vector_push(&sched->threads, *account);
}

/* Passes NULL through. */
static struct pevkit_error *find_sums(struct pevkit_sched *sched,
                                      const struct schedule_thread *thread,
                                      const struct pevkit_sched_thread **sums)
{
    struct account *account = NULL;
    if (thread)
        TRY(find_account(sched, thread, &account));
    *sums = account ? &account->sums : NULL;
    return NULL;
}

struct pevkit_error *wake_table_add(struct wake_table *table,
                                    const struct pevkit_sched_wakes *wakes)
{
    uint32_t source = wakes->waker ? 2 * account_of(wakes->waker)->index + 2 : 0;
    source += wakes->cause == PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT;
    struct hash_entry *place;
    TRY(hash_map_entry(&table->places, hash_key_pair(source, account_of(wakes->woken)->index),
                       &place));
    if (!place->value) {
        place->value = table->list.count + 1;
        return vector_push(&table->list, *wakes);
    }
    table->list.items[place->value - 1].count += wakes->count;
    table->list.items[place->value - 1].blocked_ns += wakes->blocked_ns;
    return NULL;
}

static void tally_turn(struct account *account, const struct schedule_interval *turn)
{
    account->sums.running_ns += turn->end - turn->start;
    account->sums.voluntary_switches += turn->after == SCHEDULE_BLOCKED;
    account->sums.forced_switches += turn->after == SCHEDULE_RUNNABLE;
    account->sums.migrations +=
        account->last_cpu != PEVKIT_UNKNOWN_ID && account->last_cpu != turn->cpu;
}

static struct pevkit_error *tally_sleep(struct pevkit_sched *sched, struct account *account,
                                        const struct schedule_interval *sleep)
{
    uint64_t length = sleep->end - sleep->start;
    account->sums.blocked_ns += length;
    if (sleep->sleep == SLEEP_UNINTERRUPTIBLE)
        account->sums.uninterruptible_ns += length;
    if (sleep->after == SCHEDULE_RUNNING) {
        account->sums.unsplit_ns += length;
        sched->unseen_wakeups += sleep->thread->is_target;
    }
    if (sleep->after != SCHEDULE_RUNNABLE)
        return NULL;
    struct pevkit_sched_wakes wakes = {
        .cause = cause_of_wait(sleep), .woken = &account->sums, .count = 1, .blocked_ns = length};
    TRY(find_sums(sched, sleep->wake.waker, &wakes.waker));
    return wake_table_add(&sched->thread_wakes, &wakes);
}

static struct pevkit_error *keep_if_among_worst(struct pevkit_sched *sched,
                                                struct pevkit_sched_delay delay,
                                                const struct schedule_interval *wait,
                                                const struct cpu_holders *holders)
{
    size_t place = sched->worst_count;
    while (place > 0 && sched->worst[place - 1].duration_ns < delay.duration_ns)
        place--;
    if (LIKELY(place == WORST_DELAYS_KEPT))
        return NULL;
    delay.start_ns = wait->start;
    delay.cpu = wait->cpu;
    delay.cause = cause_of_wait(wait);
    delay.idle_ns = holders->idle_ns;
    delay.holder_count = holders->count;
    TRY(find_sums(sched, wait->wake.waker, &delay.waker));
    if (holders->count) {
        TRY(find_sums(sched, holders->threads[0].thread, &delay.holder));
        delay.holder_ns = holders->threads[0].held_ns;
    }
    sched->worst_count = MINIMUM(sched->worst_count + 1, WORST_DELAYS_KEPT);
    memmove(&sched->worst[place + 1], &sched->worst[place],
            (sched->worst_count - 1 - place) * sizeof delay);
    sched->worst[place] = delay;
    return NULL;
}

static struct pevkit_error *blame_holders(struct pevkit_sched *sched,
                                          const struct cpu_holders *holders)
{
    sched->summary.idle_wait_ns += holders->idle_ns;
    for (size_t i = 0; i < holders->count; i++) {
        struct account *holder;
        TRY(find_account(sched, holders->threads[i].thread, &holder));
        holder->sums.held_ns += holders->threads[i].held_ns;
    }
    return NULL;
}

static struct pevkit_error *tally_wait(struct pevkit_sched *sched, struct account *account,
                                       const struct schedule_interval *wait)
{
    struct pevkit_sched_thread *sums = &account->sums;
    struct pevkit_sched_delay delay = {
        .thread = sums,
        .duration_ns = wait->end - wait->start,
        .is_partial = wait->before == SCHEDULE_UNRECORDED || wait->after != SCHEDULE_RUNNING,
    };
    sums->runnable_ns += delay.duration_ns;
    if (!delay.is_partial) {
        sums->delay_count++;
        sums->delay_total_ns += delay.duration_ns;
        sums->delay_max_ns = MAXIMUM(sums->delay_max_ns, delay.duration_ns);
        sums->delay_histogram[delay_bucket(delay.duration_ns)]++;
        TRY(delay_counts_add(&account->delays, delay.duration_ns));
    }
    if (!wait->thread->is_target)
        return NULL;
    struct cpu_holders holders = schedule_find_holders(sched->schedule, wait);
    TRY(blame_holders(sched, &holders));
    return keep_if_among_worst(sched, delay, wait, &holders);
}

struct pevkit_error *tally_interval(void *context, const struct schedule_interval *interval)
{
    struct pevkit_sched *sched = context;
    struct account *account;
    TRY(find_account(sched, interval->thread, &account));
    bool chosen = !sched->options.cpus || cpu_list_contains(&sched->cpus, (int)interval->cpu);
    sched->has_chosen_cpu |= chosen;
    if (sched->options.visit_run)
        TRY(runs_follow(sched, account, interval, chosen));
    if (interval->state == SCHEDULE_RUNNING) {
        if (chosen)
            tally_turn(account, interval);
        account->last_cpu = interval->cpu;
        return NULL;
    }
    if (!chosen)
        return NULL;
    if (interval->state == SCHEDULE_BLOCKED)
        return tally_sleep(sched, account, interval);
    if (interval->state == SCHEDULE_RUNNABLE)
        return tally_wait(sched, account, interval);
    account->sums.unknown_ns += interval->end - interval->start;
    return NULL;
}
