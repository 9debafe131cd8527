/* The overview of wall time: each thread's states, and where the threads waited. */
#include "base/text.h"
#include "export/text.h"
#include "export/wall_sites.h"

enum {
    MOST_THREAD_ROWS = 5,
    MOST_WAIT_ROWS = 5,
    MOST_LONG_WAIT_ROWS = 3,
    MOST_ESTIMATE_ROWS = 3,
    FIGURES_WIDTH = 31,
    USUAL_WIDTH = 120,
    LEAST_ROOM = 40,
    /* A wait is long if it takes this part of the recording, as those of idle threads do. */
    LONG_WAIT_DIVISOR = 5
};

#define LEAST_PERCENT 0.5

static uint64_t total_of(const struct thread_time *time)
{
    uint64_t total = 0;
    for (size_t state = 0; state < COUNT_OF(time->time_ns); state++)
        total += time->time_ns[state];
    return total;
}

static double percent_in(const struct thread_time *time, enum schedule_state state)
{
    return time->time_ns[state] ? 100 * (double)time->time_ns[state] / (double)total_of(time) : 0;
}

static void write_summary(const struct view *view, const struct thread_time *all)
{
    text_view_title(view);
    fprintf(
        view->out,
        "%s of wall time in %s thread%s over %s: %.1f%% running, %.1f%% runnable, %.1f%% blocked",
        text_of_duration(total_of(all)).text, text_of_count(all->thread_count).text,
        all->thread_count == 1 ? "" : "s", text_of_duration(view->profile->wall.elapsed_ns).text,
        percent_in(all, SCHEDULE_RUNNING), percent_in(all, SCHEDULE_RUNNABLE),
        percent_in(all, SCHEDULE_BLOCKED));
    if (all->time_ns[SCHEDULE_UNKNOWN])
        fprintf(view->out, ", %.1f%% unaccounted for", percent_in(all, SCHEDULE_UNKNOWN));
    fputc('\n', view->out);
}

static bool is_at(const struct view *view, const struct wait_site *site, const char *remark)
{
    if (site->functions[0] == NO_ID)
        return false;
    const struct profile_function *function = &view->profile->functions.items[site->functions[0]];
    return function->kind == FUNCTION_SYNTHETIC && text_equal(function->name, remark);
}

/* A wait for a CPU is seldom the fault of the code that it interrupts, so it gets no site. */
static void write_cpu_shortage(const struct view *view, const struct thread_time *all,
                               const struct wait_sites *sites)
{
    uint64_t over_quota = 0;
    uint64_t stopped = 0;
    vector_for_each(site, &sites->list) {
        over_quota += site->is_over_quota && !site->is_estimate ? site->time_ns : 0;
        stopped += is_at(view, site, STOPPED_FRAME_NAME) ? site->time_ns : 0;
    }
    if (stopped)
        fprintf(view->out, "Of the runnable time, %s is pevkit's own stops.\n",
                text_of_duration(stopped).text);
    uint64_t queued = all->time_ns[SCHEDULE_RUNNABLE] - over_quota - stopped;
    uint64_t ran = all->time_ns[SCHEDULE_RUNNING];
    if (over_quota)
        fprintf(view->out,
                "A cgroup's CPU quota held the threads back for %s, and they ran for %s.\n",
                text_of_duration(over_quota).text, text_of_duration(ran).text);
    if (queued > ran * 3 / 4 && queued > view->profile->wall.elapsed_ns / 10)
        fprintf(view->out, "Threads lacked a CPU: they queued for one for %s, and ran for %s.\n",
                text_of_duration(queued).text, text_of_duration(ran).text);
}

static void write_threads(const struct view *view, const struct thread_times *times)
{
    if (times->list.count < 2)
        return;
    text_view_heading(view, "    Time  Running Runnable  Blocked  Threads, the busiest first");
    for (size_t i = 0; i < MINIMUM(times->list.count, MOST_THREAD_ROWS); i++) {
        const struct thread_time *time = &times->list.items[i];
        fprintf(view->out, "%8s %7.1f%% %7.1f%% %7.1f%%  ", text_of_duration(total_of(time)).text,
                percent_in(time, SCHEDULE_RUNNING), percent_in(time, SCHEDULE_RUNNABLE),
                percent_in(time, SCHEDULE_BLOCKED));
        text_print(view->out, time->name);
        if (time->thread_count > 1)
            fprintf(view->out, " (%s)", text_of_count(time->thread_count).text);
        fputc('\n', view->out);
    }
    if (times->list.count > MOST_THREAD_ROWS)
        fprintf(view->out, "  and %zu more\n", times->list.count - MOST_THREAD_ROWS);
}

static struct pevkit_error *finish_line(const struct view *view, struct buffer *text)
{
    size_t page = view->options.width ?: USUAL_WIDTH;
    size_t room = MAXIMUM(page, FIGURES_WIDTH + LEAST_ROOM) - FIGURES_WIDTH;
    if (view->options.width)
        text_print_within(view->out, buffer_text(text), room);
    else
        fputs(buffer_text(text), view->out);
    fputc('\n', view->out);
    text->size = 0;
    return buffer_status(text);
}

static void append_detail(struct buffer *text, const char *lead, const char *name)
{
    if (!name)
        return;
    buffer_append_format(text, "%s%s", text->size ? ", " : "", lead);
    text_append_escaped(text, name);
}

static struct pevkit_error *write_site(const struct view *view, const struct wait_site *site)
{
    static const char *const sleeps[SLEEP_KIND_COUNT] = {
        [SLEEP_INTERRUPTIBLE] = "asleep",
        [SLEEP_UNINTERRUPTIBLE] = "uninterruptible (storage or a kernel lock)",
        [SLEEP_STOPPED] = "stopped",
        [SLEEP_IDLE] = "idle"};
    AUTO(buffer) struct buffer text = {0};
    if (site->is_estimate)
        fprintf(view->out, "%8s %9s %10s  ", "", text_of_duration(site->time_ns).text, "");
    else
        fprintf(view->out, "%7.2f%% %9s %10s  ", view_percent(view, site->time_ns),
                text_of_duration(site->time_ns).text,
                site->count ? text_of_count(site->count).text : "-");
    buffer_append_text(&text, site->is_estimate ? "probably " : "");
    for (size_t i = 0; i < SITE_FRAMES && site->functions[i] != NO_ID; i++) {
        const char *label;
        TRY(profile_function_label(view->profile, site->functions[i], &label));
        buffer_append_text(&text, i ? " ← " : "");
        text_append_escaped(&text, label);
    }
    if (site->functions[0] == NO_ID)
        buffer_append_text(&text, "a kernel thread");
    TRY(finish_line(view, &text));
    if (site->is_estimate)
        return NULL;
    append_detail(&text, "thread ", site->thread_name);
    append_detail(&text, "", sleeps[site->sleep]);
    append_detail(&text, "in the kernel's ", site->kernel_function);
    append_detail(&text, "woken by ", site->waker);
    if (!text.size)
        return NULL;
    fprintf(view->out, "%*s  ", FIGURES_WIDTH, "");
    return finish_line(view, &text);
}

static bool is_shown(const struct view *view, const struct wait_site *site)
{
    return site->state == SCHEDULE_BLOCKED && view_percent(view, site->time_ns) >= LEAST_PERCENT;
}

static struct pevkit_error *write_estimates(const struct view *view, const struct wait_sites *sites)
{
    size_t rows = 0;
    vector_for_each(site, &sites->list)
        if (site->is_estimate && is_shown(view, site) && rows++ < MOST_ESTIMATE_ROWS)
            TRY(write_site(view, site));
    return NULL;
}

static struct pevkit_error *write_sites(const struct view *view, const struct wait_sites *sites,
                                        bool long_ones)
{
    size_t rows = 0;
    vector_for_each(site, &sites->list) {
        bool is_long = site->count && site->time_ns / site->count >=
                                          view->profile->wall.elapsed_ns / LONG_WAIT_DIVISOR;
        if (site->is_estimate || !is_shown(view, site) || is_long != long_ones)
            continue;
        if (rows++ == (long_ones ? MOST_LONG_WAIT_ROWS : MOST_WAIT_ROWS))
            break;
        if (rows == 1)
            text_view_heading(view, long_ones
                                        ? "   Share      Time      Waits  Where threads "
                                          "waited for long stretches, or sat idle"
                                        : "   Share      Time      Waits  Where threads waited");
        TRY(write_site(view, site));
        if (is_at(view, site, NO_STACK_FRAME_NAME))
            TRY(write_estimates(view, sites));
    }
    return NULL;
}

struct pevkit_error *wall_text_write(const struct view *view)
{
    AUTO(thread_times) struct thread_times times = {0};
    AUTO(wait_sites) struct wait_sites sites = {0};
    TRY(thread_times_build(&times, view));
    TRY(wait_sites_build(&sites, view->profile));
    write_summary(view, &times.all);
    write_cpu_shortage(view, &times.all, &sites);
    TRY(write_sites(view, &sites, false));
    TRY(write_sites(view, &sites, true));
    write_threads(view, &times);
    return NULL;
}
