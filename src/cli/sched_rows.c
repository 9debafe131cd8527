/* Ordering and naming threads. */
#include "base/text.h"
#include "cli/sched.h"

static uint64_t rank(const struct pevkit_sched_thread *thread, enum sched_order order)
{
    const uint64_t ranks[] = {
        [ORDER_ACTIVE] = thread->running_ns + thread->runnable_ns + thread->uninterruptible_ns,
        [ORDER_RUNTIME] = thread->running_ns,
        [ORDER_RUNNABLE] = thread->runnable_ns,
        [ORDER_BLOCKED] = thread->blocked_ns,
        [ORDER_SWITCH] = thread->voluntary_switches + thread->forced_switches,
        [ORDER_AVERAGE] = thread->delay_total_ns / MAXIMUM(thread->delay_count, 1),
        [ORDER_MAX] = thread->delay_max_ns,
        [ORDER_HELD] = thread->held_ns,
    };
    return ranks[order];
}

static int compare_rows(const void *first, const void *second, void *context)
{
    enum sched_order order = *(enum sched_order *)context;
    const struct pevkit_sched_thread *a = *(const struct pevkit_sched_thread *const *)first;
    const struct pevkit_sched_thread *b = *(const struct pevkit_sched_thread *const *)second;
    if (order != ORDER_HELD && a->is_target != b->is_target)
        return a->is_target ? -1 : 1;
    return COMPARE(rank(b, order), rank(a, order)) ?: COMPARE(a->tid, b->tid);
}

struct pevkit_error *sched_rows_sorted(const struct pevkit_sched *sched, bool by_name,
                                       enum sched_order order, struct sched_rows *rows)
{
    for (const struct pevkit_sched_thread *row;
         (row = (by_name ? pevkit_sched_name : pevkit_sched_thread)(sched, rows->list.count));)
        TRY(vector_push(&rows->list, row));
    if (rows->list.count > 1)
        qsort_r((void *)rows->list.items, rows->list.count, sizeof(void *), compare_rows, &order);
    return NULL;
}

struct sched_label sched_task_label(struct pevkit_sched_task task)
{
    struct sched_label label;
    bool outside = task.tid == PEVKIT_UNKNOWN_ID;
    snprintf(label.text, sizeof label.text, outside ? "%s:(%u)" : "%s:%u", task.name ?: "[unknown]",
             outside ? task.kernel_id : task.tid);
    return label;
}

struct sched_label sched_thread_label(const struct pevkit_sched_thread *thread)
{
    if (thread->thread_count == 1)
        return sched_task_label(
            (struct pevkit_sched_task){thread->name, thread->pid, thread->tid, thread->kernel_id});
    struct sched_label label;
    snprintf(label.text, sizeof label.text, "%s (%s threads)", thread->name ?: "[unknown]",
             text_of_count(thread->thread_count).text);
    return label;
}

struct sched_label sched_waker_label(enum pevkit_sched_cause cause, const char *waker)
{
    struct sched_label label;
    snprintf(label.text, sizeof label.text, "%s%s",
             cause == PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT ? "softirq in " : "",
             cause == PEVKIT_SCHED_WOKEN_BY_INTERRUPT ? "an interrupt" : waker ?: "");
    return label;
}
