/* What `sched latency` and `sched timehist` share. */
#pragma once

#include "base/json.h"
#include "base/vector.h"
#include <pevkit/sched.h>

/* In the order of --sort's values. */
enum sched_order {
    ORDER_ACTIVE,
    ORDER_RUNTIME,
    ORDER_RUNNABLE,
    ORDER_BLOCKED,
    ORDER_SWITCH,
    ORDER_AVERAGE,
    ORDER_MAX,
    ORDER_HELD, /* not one of them */
};

struct sched_rows {
    VECTOR(const struct pevkit_sched_thread *) list;
};

struct sched_view {
    const struct pevkit_sched *sched;
    FILE *out;
    enum sched_order order;
    size_t limit; /* rows in each table */
};

/* The threads, or their sums by name, largest first. Except by ORDER_HELD, the target's lead. */
MUST_USE struct pevkit_error *sched_rows_sorted(const struct pevkit_sched *sched, bool by_name,
                                                enum sched_order order, struct sched_rows *rows);

struct sched_label {
    char text[64]; /* not yet escaped */
};

/* "make:123", or "make:(456)" with the root namespace's id for a thread outside ours. */
struct sched_label sched_task_label(struct pevkit_sched_task task);
/* The same, or "cc1 (8 threads)" for a sum. */
struct sched_label sched_thread_label(const struct pevkit_sched_thread *thread);
/* Who or what ended a sleep. */
struct sched_label sched_waker_label(enum pevkit_sched_cause cause, const char *waker);

/* A few sentences that name the cause of the target's waiting. */
MUST_USE struct pevkit_error *sched_print_findings(const struct sched_view *view);
MUST_USE struct pevkit_error *sched_print_tables(const struct sched_view *view);

/* A function that makes JSON returns NULL when memory runs out. */
json_t *sched_run_json(const struct pevkit_sched_run *run);
/* Prints the members of the result, and the closing brace. */
MUST_USE struct pevkit_error *sched_print_json_members(const struct sched_view *view,
                                                       const struct pevkit_recording *recording);
