/* Each list is printed an item at a time, so that memory stays small. */
#include "cli/sched.h"

static json_t *id_json(uint32_t id)
{
    return id == PEVKIT_UNKNOWN_ID ? json_null() : json_integer(id);
}

static json_t *time_json(bool known, uint64_t nanoseconds)
{
    return known && nanoseconds != PEVKIT_SCHED_UNKNOWN_TIME ? json_count(nanoseconds)
                                                             : json_null();
}

static const char *cause_name(enum pevkit_sched_cause cause)
{
    static const char *const names[] = {
        [PEVKIT_SCHED_WOKEN_BY_THREAD] = "thread",
        [PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT] = "softirq",
        [PEVKIT_SCHED_WOKEN_BY_INTERRUPT] = "interrupt",
        [PEVKIT_SCHED_PREEMPTED] = "preempted",
        [PEVKIT_SCHED_CREATED] = "created",
    };
    return names[cause];
}

static json_t *task_json(const struct pevkit_sched_task *task)
{
    if (!task)
        return json_null();
    return json_pack("{so so so so}", "tid", id_json(task->tid), "name", json_text(task->name),
                     "pid", id_json(task->pid), "kernel_id", id_json(task->kernel_id));
}

static json_t *identity_json(const struct pevkit_sched_thread *thread)
{
    if (!thread)
        return json_null();
    return task_json(
        &(struct pevkit_sched_task){thread->name, thread->pid, thread->tid, thread->kernel_id});
}

/* Takes both objects. */
static json_t *joined(json_t *first, json_t *second)
{
    if (json_object_update_new(first, second) == 0)
        return first;
    json_decref(first);
    return NULL;
}

static json_t *delays_json(const struct pevkit_sched_thread *thread)
{
    json_t *histogram = json_array();
    for (size_t i = 0; i < PEVKIT_SCHED_BUCKETS; i++)
        if (thread->delay_histogram[i])
            json_array_append_new(histogram,
                                  json_pack("{so so}", "from_ns", json_count(i ? 500ULL << i : 0),
                                            "count", json_count(thread->delay_histogram[i])));
    bool any = thread->delay_count > 0;
    return json_pack("{so so so so so so so}", "count", json_count(thread->delay_count), "total_ns",
                     json_count(thread->delay_total_ns), "p50_ns",
                     time_json(any, thread->delay_median_ns), "p90_ns",
                     time_json(any, thread->delay_p90_ns), "p99_ns",
                     time_json(any, thread->delay_p99_ns), "max_ns",
                     time_json(any, thread->delay_max_ns), "histogram", histogram);
}

static json_t *sums_json(const struct pevkit_sched_thread *thread, bool has_wakeups)
{
    /* clang-format off */
    return json_pack("{so so so so so so so so so so so so}",
        "running_ns", json_count(thread->running_ns),
        "runnable_ns", json_count(thread->runnable_ns),
        "blocked_ns", json_count(thread->blocked_ns),
        "unknown_ns", json_count(thread->unknown_ns),
        "uninterruptible_ns", time_json(has_wakeups, thread->uninterruptible_ns),
        "unsplit_ns", json_count(thread->unsplit_ns),
        "switches", json_count(thread->voluntary_switches + thread->forced_switches),
        "voluntary_switches", json_count(thread->voluntary_switches),
        "forced_switches", json_count(thread->forced_switches),
        "migrations", json_count(thread->migrations),
        "held_ns", json_count(thread->held_ns),
        "delays", delays_json(thread));
    /* clang-format on */
}

static json_t *delay_json(const struct pevkit_sched_delay *delay)
{
    /* clang-format off */
    return json_pack("{so so so sb so ss? so so so so so}",
        "thread", identity_json(delay->thread),
        "start_ns", json_count(delay->start_ns),
        "duration_ns", json_count(delay->duration_ns),
        "partial", delay->is_partial,
        "cpu", id_json(delay->cpu),
        "cause", cause_name(delay->cause),
        "waker", identity_json(delay->waker),
        "holder", identity_json(delay->holder),
        "holder_ns", time_json(delay->holder, delay->holder_ns),
        "holders", json_count(delay->holder_count),
        "idle_ns", json_count(delay->idle_ns));
    /* clang-format on */
}

static json_t *wakes_json(const struct pevkit_sched_wakes *wakes)
{
    return json_pack("{so ss? so so so}", "woken", identity_json(wakes->woken), "cause",
                     cause_name(wakes->cause), "waker", identity_json(wakes->waker), "count",
                     json_count(wakes->count), "blocked_ns", json_count(wakes->blocked_ns));
}

json_t *sched_run_json(const struct pevkit_sched_run *run)
{
    /* clang-format off */
    return joined(task_json(&run->task), json_pack("{so so so so so ss? ss? so}",
        "cpu", id_json(run->cpu),
        "end_ns", json_count(run->end_ns),
        "off_cpu_ns", time_json(true, run->off_cpu_ns),
        "delay_ns", time_json(true, run->delay_ns),
        "running_ns", time_json(true, run->running_ns),
        "state", run->end_state ? (char[]){run->end_state, '\0'} : NULL,
        "cause", cause_name(run->cause),
        "waker", task_json(run->waker)));
    /* clang-format on */
}

static struct pevkit_error *print_item(FILE *out, size_t index, json_t *item)
{
    fputs(index ? ",\n" : "\n", out);
    return json_print_part(out, item);
}

static json_t *summary_json(const struct pevkit_sched_summary *summary)
{
    /* clang-format off */
    return joined(json_pack("{so so sb so so so so}",
        "start_ns", json_count(summary->start_ns),
        "end_ns", json_count(summary->end_ns),
        "has_wakeups", summary->has_wakeups,
        "breaks", json_count(summary->breaks),
        "lost", json_count(summary->lost_records),
        "threads", json_count(summary->target->thread_count),
        "idle_wait_ns", time_json(summary->has_wakeups, summary->idle_wait_ns)),
        sums_json(summary->target, summary->has_wakeups));
    /* clang-format on */
}

static struct pevkit_error *print_threads(const struct sched_view *view)
{
    AUTO_VECTOR struct sched_rows rows = {0};
    TRY(sched_rows_sorted(view->sched, false, view->order, &rows));
    bool has_wakeups = pevkit_sched_summary(view->sched)->has_wakeups;
    for (size_t i = 0; i < rows.list.count; i++) {
        const struct pevkit_sched_thread *thread = rows.list.items[i];
        json_t *head =
            joined(identity_json(thread), json_pack("{sb}", "target", thread->is_target));
        TRY(print_item(view->out, i, joined(head, sums_json(thread, has_wakeups))));
    }
    return NULL;
}

static struct pevkit_error *print_notices(FILE *out, const struct pevkit_notices *notices,
                                          size_t *count)
{
    const struct pevkit_notice *notice;
    for (size_t i = 0; (notice = pevkit_notices_get(notices, i)); i++)
        TRY(print_item(out, (*count)++, json_text(notice->text)));
    return NULL;
}

struct pevkit_error *sched_print_json_members(const struct sched_view *view,
                                              const struct pevkit_recording *recording)
{
    FILE *out = view->out;
    fputs("\"summary\":", out);
    TRY(json_print_part(out, summary_json(pevkit_sched_summary(view->sched))));
    fputs(",\n\"threads\":[", out);
    TRY(print_threads(view));
    fputs("],\n\"worst_delays\":[", out);
    const struct pevkit_sched_delay *delay;
    for (size_t i = 0; (delay = pevkit_sched_delay(view->sched, i)); i++)
        TRY(print_item(out, i, delay_json(delay)));
    fputs("],\n\"wakeups\":[", out);
    const struct pevkit_sched_wakes *wakes;
    for (size_t i = 0; (wakes = pevkit_sched_wakes(view->sched, false, i)); i++)
        TRY(print_item(out, i, wakes_json(wakes)));
    fputs("],\n\"notices\":[", out);
    size_t notice_count = 0;
    TRY(print_notices(out, pevkit_recording_notices(recording), &notice_count));
    TRY(print_notices(out, pevkit_sched_notices(view->sched), &notice_count));
    fputs("]}\n", out);
    return NULL;
}
