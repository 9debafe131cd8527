#include "sched/accounts.h"

static struct pevkit_error *add_account(struct account *total, const struct account *account)
{
    struct pevkit_sched_thread *sum = &total->sums;
    const struct pevkit_sched_thread *part = &account->sums;
    bool alone = sum->thread_count++ == 0;
    sum->pid = alone ? part->pid : PEVKIT_UNKNOWN_ID;
    sum->tid = alone ? part->tid : PEVKIT_UNKNOWN_ID;
    sum->kernel_id = alone ? part->kernel_id : PEVKIT_UNKNOWN_ID;
    sum->is_target = part->is_target;
    sum->running_ns += part->running_ns;
    sum->runnable_ns += part->runnable_ns;
    sum->blocked_ns += part->blocked_ns;
    sum->unknown_ns += part->unknown_ns;
    sum->uninterruptible_ns += part->uninterruptible_ns;
    sum->unsplit_ns += part->unsplit_ns;
    sum->voluntary_switches += part->voluntary_switches;
    sum->forced_switches += part->forced_switches;
    sum->migrations += part->migrations;
    sum->delay_count += part->delay_count;
    sum->delay_total_ns += part->delay_total_ns;
    sum->delay_max_ns = MAXIMUM(sum->delay_max_ns, part->delay_max_ns);
    for (size_t i = 0; i < PEVKIT_SCHED_BUCKETS; i++)
        sum->delay_histogram[i] += part->delay_histogram[i];
    sum->held_ns += part->held_ns;
    return delay_counts_merge(&total->delays, &account->delays);
}

static struct pevkit_error *find_name_sum(struct pevkit_sched *sched, struct hash_map *sums,
                                          struct account *account)
{
    uint32_t name;
    TRY(string_table_intern(&sched->name_texts, account->thread->name, &name));
    if (account->thread->name[0])
        account->sums.name = string_table_get(&sched->name_texts, name);
    struct hash_entry *entry;
    TRY(hash_map_entry(sums, hash_key_pair(name, account->sums.is_target), &entry));
    if (!entry->pointer) {
        struct account *added = arena_allocate(&sched->storage, sizeof *added);
        TRY_ALLOC(entry->pointer = added);
        added->sums.name = account->sums.name;
        added->index = (uint32_t)sched->names.count;
        TRY(vector_push(&sched->names, added));
    }
    account->name_sum = entry->pointer;
    return NULL;
}

static struct pevkit_error *complete_thread(struct pevkit_sched *sched, struct hash_map *name_sums,
                                            struct account *account)
{
    struct pevkit_sched_thread *sums = &account->sums;
    sums->pid = account->thread->pid;
    sums->tid = account->thread->tid;
    sums->kernel_id = account->thread->kernel_id;
    sums->is_target = account->thread->is_target;
    sums->thread_count = 1;
    TRY(find_name_sum(sched, name_sums, account));
    TRY(delay_counts_describe(&account->delays, sums));
    TRY(add_account(account->name_sum, account));
    return sums->is_target ? add_account(&sched->target, account) : NULL;
}

static int compare_wakes(const void *first, const void *second)
{
    const struct pevkit_sched_wakes *a = first;
    const struct pevkit_sched_wakes *b = second;
    return COMPARE(b->count, a->count) ?: COMPARE(b->blocked_ns, a->blocked_ns);
}

/* Only now is it known of every thread whether it is the target's. */
static struct pevkit_error *sum_up_wakes(struct pevkit_sched *sched)
{
    size_t kept = 0;
    vector_for_each(wakes, &sched->thread_wakes.list) {
        if (!wakes->woken->is_target)
            continue;
        struct pevkit_sched_wakes by_name = sched->thread_wakes.list.items[kept++] = *wakes;
        by_name.woken = &account_of(wakes->woken)->name_sum->sums;
        by_name.waker = wakes->waker ? &account_of(wakes->waker)->name_sum->sums : NULL;
        TRY(wake_table_add(&sched->name_wakes, &by_name));
    }
    sched->thread_wakes.list.count = kept;
    vector_sort(&sched->thread_wakes.list, compare_wakes);
    vector_sort(&sched->name_wakes.list, compare_wakes);
    return NULL;
}

struct pevkit_error *sum_up_accounts(struct pevkit_sched *sched)
{
    AUTO(hash_map) struct hash_map name_sums = {0};
    vector_for_each(account, &sched->threads)
        TRY(complete_thread(sched, &name_sums, *account));
    vector_for_each(sum, &sched->names)
        TRY(delay_counts_describe(&(*sum)->delays, &(*sum)->sums));
    TRY(delay_counts_describe(&sched->target.delays, &sched->target.sums));
    return sum_up_wakes(sched);
}
