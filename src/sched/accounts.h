/* What the files that sum up a schedule share. */
#pragma once

#include "base/notices.h"
#include "base/string_table.h"
#include "kernel/cpus.h"
#include "sched/delay_counts.h"
#include "schedule/schedule.h"

enum {
    WORST_DELAYS_KEPT = 100
};

struct account {
    struct pevkit_sched_thread sums; /* first, so that either pointer gives the other */
    struct delay_counts delays;
    const struct schedule_thread *thread; /* while reading; NULL in a sum */
    struct account *name_sum;
    uint32_t index; /* among the threads, or the names */

    /* The wait that its next turn ends. */
    uint32_t last_cpu;
    uint64_t off_cpu_since; /* 0 if unknown */
    uint64_t delay_ns;
    enum pevkit_sched_cause cause;
    const struct schedule_thread *waker;
};

struct wake_table {
    VECTOR(struct pevkit_sched_wakes) list;
    struct hash_map places; /* in the list, from 1 */
};

struct pevkit_sched {
    struct pevkit_sched_options options;
    struct cpu_list cpus;
    bool has_chosen_cpu;       /* some interval was on one of them */
    struct schedule *schedule; /* while reading */
    struct arena storage;
    VECTOR(struct account *) by_serial; /* NULL for a thread that has done nothing */
    VECTOR(struct account *) threads;
    VECTOR(struct account *) names;
    struct string_table name_texts;
    struct account target;
    struct wake_table thread_wakes;
    struct wake_table name_wakes;
    struct pevkit_sched_delay worst[WORST_DELAYS_KEPT]; /* longest first */
    size_t worst_count;
    uint64_t unseen_wakeups;
    struct pevkit_sched_summary summary;
    struct pevkit_notices notices;
};

static inline struct account *account_of(const struct pevkit_sched_thread *sums)
{
    return (struct account *)sums;
}

/* tally.c; the first is a schedule_visitor. */
MUST_USE struct pevkit_error *tally_interval(void *context,
                                             const struct schedule_interval *interval);
MUST_USE struct pevkit_error *wake_table_add(struct wake_table *table,
                                             const struct pevkit_sched_wakes *wakes);

/* runs.c */
enum pevkit_sched_cause cause_of_wait(const struct schedule_interval *wait);
/* Remembers a wait, and gives a turn to the caller's visitor if it is `chosen`. */
MUST_USE struct pevkit_error *runs_follow(const struct pevkit_sched *sched, struct account *account,
                                          const struct schedule_interval *interval, bool chosen);

/* sums.c: completes the threads, and adds them up by name and for the target. */
MUST_USE struct pevkit_error *sum_up_accounts(struct pevkit_sched *sched);
