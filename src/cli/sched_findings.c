/* The sentences at the top of `sched latency`. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/sched.h"

enum {
    HOLDERS_NAMED = 3,
    /* Longer than any CPU takes to leave idle. */
    SLOW_FOR_AN_IDLE_CPU_NS = 500 * NS_PER_US,
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static uint64_t known_ns(const struct pevkit_sched_thread *thread)
{
    return thread->running_ns + thread->runnable_ns + thread->blocked_ns;
}

static void print_totals(FILE *out, const struct pevkit_sched_summary *summary)
{
    const struct pevkit_sched_thread *target = summary->target;
    fprintf(out, "In %s, %s thread%s ran for %s, waited %s for a CPU%s and %s blocked for %s",
            text_of_duration(summary->end_ns - summary->start_ns).text,
            text_of_count(target->thread_count).text, target->thread_count == 1 ? "" : "s",
            text_of_duration(target->running_ns).text, text_of_duration(target->runnable_ns).text,
            summary->has_wakeups ? "" : " when preempted,",
            target->thread_count == 1 ? "was" : "were", text_of_duration(target->blocked_ns).text);
    if (target->unknown_ns)
        fprintf(out, "; %s is unknown", text_of_duration(target->unknown_ns).text);
    fputs(".\n", out);
}

static struct pevkit_error *print_holders(const struct sched_view *view, uint64_t waited_ns)
{
    AUTO_VECTOR struct sched_rows names = {0};
    TRY(sched_rows_sorted(view->sched, true, ORDER_HELD, &names));
    uint64_t own_ns = pevkit_sched_summary(view->sched)->target->held_ns;
    uint64_t others_ns = 0;
    vector_for_each(name, &names.list)
        others_ns += (*name)->is_target ? 0 : (*name)->held_ns;
    double own = percent(own_ns, waited_ns);
    double others = percent(others_ns, waited_ns);
    if (own < 1 && others < 1) {
        fputs("  What held it was not recorded.\n", view->out);
        return NULL;
    }
    fprintf(view->out, "  It was held by %s for %.0f%% of that wait",
            own >= others ? "the target's own threads" : "other programs", MAXIMUM(own, others));
    if (MINIMUM(own, others) >= 1)
        fprintf(view->out, ", and by %s for %.0f%%",
                own >= others ? "other programs" : "its own threads", MINIMUM(own, others));
    const char *separator = ":\n  ";
    for (size_t i = 0; i < MINIMUM(names.list.count, HOLDERS_NAMED); i++) {
        const struct pevkit_sched_thread *name = names.list.items[i];
        if (percent(name->held_ns, waited_ns) < 1)
            break;
        fputs(separator, view->out);
        fputs(!name->is_target && own >= 1 ? "outside " : "", view->out);
        text_print(view->out, sched_thread_label(name).text);
        fprintf(view->out, " %.0f%%", percent(name->held_ns, waited_ns));
        separator = ", ";
    }
    fputs(".\n", view->out);
    return NULL;
}

static struct pevkit_error *print_cpu_wait(const struct sched_view *view)
{
    const struct pevkit_sched_summary *summary = pevkit_sched_summary(view->sched);
    const struct pevkit_sched_thread *target = summary->target;
    bool idle = summary->idle_wait_ns > target->runnable_ns / 2;
    const char *cause =
        !idle ? "Short of CPU"
        : target->runnable_ns / MAXIMUM(target->delay_count, 1) > SLOW_FOR_AN_IDLE_CPU_NS
            ? "Kept off idle CPUs, as by a cgroup's quota"
            : "Slowed by waking idle CPUs";
    fprintf(view->out, "%s: %.0f%% of the time that a CPU was wanted went on waiting for one.\n",
            cause, percent(target->runnable_ns, target->runnable_ns + target->running_ns));
    return idle ? NULL : print_holders(view, target->runnable_ns);
}

/* The source whose wake-ups ended the most sleep. */
static void print_main_waker(const struct sched_view *view, const struct pevkit_sched_thread *name)
{
    const struct pevkit_sched_wakes *most = NULL;
    const struct pevkit_sched_wakes *wakes;
    for (size_t i = 0; (wakes = pevkit_sched_wakes(view->sched, true, i)); i++)
        if (wakes->woken == name && (!most || wakes->blocked_ns > most->blocked_ns))
            most = wakes;
    if (!most || most->blocked_ns < name->blocked_ns / 4)
        return;
    fprintf(view->out, "  %.0f%% of that sleep was ended by ",
            percent(most->blocked_ns, name->blocked_ns));
    if (most->waker == name && most->cause == PEVKIT_SCHED_WOKEN_BY_THREAD)
        fputs("another of them, as over a lock or a queue", view->out);
    else if (!most->waker)
        fputs("an interrupt: a timer or a device", view->out);
    else
        text_print(view->out,
                   sched_waker_label(most->cause, sched_thread_label(most->waker).text).text);
    fprintf(view->out, ", in %s wake-up%s.\n", text_of_count(most->count).text,
            most->count == 1 ? "" : "s");
}

static void print_busiest(const struct sched_view *view, const struct pevkit_sched_thread *name)
{
    uint64_t life = known_ns(name);
    bool sleeps = name->blocked_ns > life / 2;
    bool on_storage = name->uninterruptible_ns > life / 5;
    fputs("The busiest, ", view->out);
    text_print(view->out, sched_thread_label(name).text);
    fprintf(view->out, ", was %.0f%% running, %.0f%% runnable and %.0f%% blocked%s.\n",
            percent(name->running_ns, life), percent(name->runnable_ns, life),
            percent(name->blocked_ns, life),
            name->running_ns > life / 5 * 4 ? ": `pevkit profile` shows where" : "");
    if (on_storage)
        fprintf(view->out,
                "  Held up in the kernel, as by storage: %.0f%% of the time in uninterruptible "
                "sleep.\n",
                percent(name->uninterruptible_ns, life));
    if (sleeps || on_storage)
        print_main_waker(view, name);
}

struct pevkit_error *sched_print_findings(const struct sched_view *view)
{
    const struct pevkit_sched_summary *summary = pevkit_sched_summary(view->sched);
    const struct pevkit_sched_thread *target = summary->target;
    print_totals(view->out, summary);
    /* Not against all their time, which idle threads would swamp; and not for a mere sleeper. */
    if (target->runnable_ns > target->running_ns / 10 &&
        target->runnable_ns > (summary->end_ns - summary->start_ns) / 20)
        TRY(print_cpu_wait(view));
    AUTO_VECTOR struct sched_rows names = {0};
    TRY(sched_rows_sorted(view->sched, true, ORDER_ACTIVE, &names));
    if (names.list.count && names.list.items[0]->is_target)
        print_busiest(view, names.list.items[0]);
    return NULL;
}
