/* The tables of `sched latency`. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/sched.h"
#include <inttypes.h>

enum {
    LABEL_WIDTH = 29,
    BAR_WIDTH = 40,
};

#define THREAD_COLUMNS " %8s %8s %8s %9s %7s %6s %8s %8s %8s"

static struct short_text duration_if(bool known, uint64_t nanoseconds)
{
    return known ? text_of_duration(nanoseconds) : (struct short_text){"-"};
}

static void print_thread(FILE *out, const struct pevkit_sched_thread *thread, bool with_unknown)
{
    bool delayed = thread->delay_count > 0;
    text_print_column(out, sched_thread_label(thread).text, LABEL_WIDTH);
    fprintf(out, THREAD_COLUMNS, text_of_duration(thread->running_ns).text,
            text_of_duration(thread->runnable_ns).text, text_of_duration(thread->blocked_ns).text,
            text_of_count(thread->voluntary_switches).text,
            text_of_count(thread->forced_switches).text, text_of_count(thread->migrations).text,
            duration_if(delayed, thread->delay_median_ns).text,
            duration_if(delayed, thread->delay_p99_ns).text,
            duration_if(delayed, thread->delay_max_ns).text);
    if (with_unknown && thread->unknown_ns)
        fprintf(out, " %8s", text_of_duration(thread->unknown_ns).text);
    fputc('\n', out);
}

static void print_thread_table(const struct sched_view *view, const char *title,
                               const struct pevkit_sched_thread *const *rows, size_t count)
{
    if (count == 0)
        return;
    size_t shown = MINIMUM(count, view->limit);
    bool with_unknown = false;
    for (size_t i = 0; i < shown; i++)
        with_unknown |= rows[i]->unknown_ns > 0;
    fprintf(view->out, "\n%-*s" THREAD_COLUMNS "%s\n", LABEL_WIDTH, title, "running", "runnable",
            "blocked", "voluntary", "forced", "moved", "p50 wait", "p99 wait", "max wait",
            with_unknown ? "  unknown" : "");
    for (size_t i = 0; i < shown; i++)
        print_thread(view->out, rows[i], with_unknown);
    if (shown < count)
        fprintf(view->out, "... and %s more, which --all shows\n",
                text_of_count(count - shown).text);
}

static size_t count_targets(const struct sched_rows *rows)
{
    size_t count = 0;
    while (count < rows->list.count && rows->list.items[count]->is_target)
        count++;
    return count;
}

static void print_histogram(FILE *out, const struct pevkit_sched_thread *target)
{
    const uint64_t *counts = target->delay_histogram;
    size_t first = PEVKIT_SCHED_BUCKETS;
    size_t last = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < PEVKIT_SCHED_BUCKETS; i++) {
        first = counts[i] ? MINIMUM(first, i) : first;
        last = counts[i] ? i : last;
        most = MAXIMUM(most, counts[i]);
    }
    if (most == 0)
        return;
    fprintf(
        out, "\nWaits for a CPU: median %s, p90 %s, p99 %s, longest %s\n",
        text_of_duration(target->delay_median_ns).text, text_of_duration(target->delay_p90_ns).text,
        text_of_duration(target->delay_p99_ns).text, text_of_duration(target->delay_max_ns).text);
    for (size_t i = first; i <= last; i++) {
        bool open_ended = i == PEVKIT_SCHED_BUCKETS - 1;
        fprintf(out, "  %-5s %7s %11s%s", open_ended ? "from" : "under",
                text_of_duration(NS_PER_US << (i - open_ended)).text, text_of_count(counts[i]).text,
                counts[i] ? " " : "");
        for (uint64_t bar = (counts[i] * BAR_WIDTH + most - 1) / most; bar > 0; bar--)
            fputc('#', out);
        fputc('\n', out);
    }
}

static void print_holder(FILE *out, const struct pevkit_sched_delay *delay)
{
    if (delay->idle_ns > delay->holder_ns) {
        fprintf(out, "nothing: idle for %s", text_of_duration(delay->idle_ns).text);
    } else if (delay->holder) {
        text_print(out, sched_thread_label(delay->holder).text);
        fprintf(out, " for %s", text_of_duration(delay->holder_ns).text);
        if (delay->holder_count > 1)
            fprintf(out, ", and %zu more", delay->holder_count - 1);
    } else {
        fputs("not recorded", out);
    }
}

static void print_worst_delays(const struct sched_view *view)
{
    static const char *const causes[] = {
        [PEVKIT_SCHED_NO_CAUSE] = "-",
        [PEVKIT_SCHED_WOKEN_BY_THREAD] = "wake-up",
        [PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT] = "wake-up",
        [PEVKIT_SCHED_WOKEN_BY_INTERRUPT] = "wake-up",
        [PEVKIT_SCHED_PREEMPTED] = "preemption",
        [PEVKIT_SCHED_CREATED] = "creation",
    };
    const struct pevkit_sched_delay *delay;
    for (size_t i = 0; i < view->limit && (delay = pevkit_sched_delay(view->sched, i)); i++) {
        if (i == 0)
            fprintf(view->out, "\n%-*s %9s %15s %4s  %-10s  %s\n", LABEL_WIDTH, "Longest waits",
                    "wait", "from", "CPU", "after", "the CPU was held by");
        text_print_column(view->out, sched_thread_label(delay->thread).text, LABEL_WIDTH);
        fprintf(view->out, " %8s%c %8" PRIu64 ".%06" PRIu64 " %4s  %-10s  ",
                text_of_duration(delay->duration_ns).text, delay->is_partial ? '+' : ' ',
                delay->start_ns / NS_PER_SECOND, delay->start_ns % NS_PER_SECOND / NS_PER_US,
                delay->cpu == PEVKIT_UNKNOWN_ID ? "-" : text_of_count(delay->cpu).text,
                causes[delay->cause]);
        print_holder(view->out, delay);
        fputc('\n', view->out);
    }
}

static void print_wakes(const struct sched_view *view, bool by_name)
{
    const struct pevkit_sched_wakes *wakes;
    for (size_t i = 0; i < view->limit && (wakes = pevkit_sched_wakes(view->sched, by_name, i));
         i++) {
        if (i == 0)
            fprintf(view->out, "\n%-*s %11s %8s  %s\n", LABEL_WIDTH, "Woken", "times", "slept",
                    "by");
        text_print_column(view->out, sched_thread_label(wakes->woken).text, LABEL_WIDTH);
        fprintf(view->out, " %11s %8s  ", text_of_count(wakes->count).text,
                text_of_duration(wakes->blocked_ns).text);
        struct sched_label waker =
            wakes->waker ? sched_thread_label(wakes->waker) : (struct sched_label){0};
        text_print(view->out, sched_waker_label(wakes->cause, waker.text).text);
        fputc('\n', view->out);
    }
}

struct pevkit_error *sched_print_tables(const struct sched_view *view)
{
    AUTO_VECTOR struct sched_rows threads = {0};
    AUTO_VECTOR struct sched_rows names = {0};
    TRY(sched_rows_sorted(view->sched, false, view->order, &threads));
    TRY(sched_rows_sorted(view->sched, true, view->order, &names));
    size_t own_threads = count_targets(&threads);
    size_t own_names = count_targets(&names);
    bool by_name = own_threads > view->limit && own_names < own_threads;
    if (by_name)
        print_thread_table(view, "By name", names.list.items, own_names);
    print_thread_table(view, "Thread", threads.list.items, own_threads);
    print_worst_delays(view);
    print_wakes(view, by_name);
    print_histogram(view->out, pevkit_sched_summary(view->sched)->target);
    if (own_names < names.list.count)
        print_thread_table(view, "Outside the target", names.list.items + own_names,
                           names.list.count - own_names);
    return NULL;
}
