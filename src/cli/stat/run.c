#include "cli/stat/run.h"

#include "base/clock.h"
#include "cli/counting.h"
#include "cli/messages.h"
#include "cli/stat/control.h"
#include "cli/stat/events.h"
#include "cli/stat/printer.h"
#include "cli/target.h"
#include <poll.h>
#include <signal.h>

#define NEVER UINT64_MAX
#define USER_TIME_SLACK_NS (30 * NS_PER_MS) /* it is estimated from ticks */

/* What lasts from one run to the next. */
struct job {
    const struct stat_settings *settings;
    struct pevkit_set *set;
    struct stat_table table;
    struct printer printer;
    struct control control;
    struct pevkit_reading *readings;
    int exit_status;
    bool interrupted;
};

struct run {
    struct job *job;
    struct pevkit_session *session;
    bool counting;
    bool stop_wanted;
    uint64_t start_ns;         /* after any delay */
    uint64_t stretch_start_ns; /* of the interval, or else of the run */
    uint64_t counting_ns;      /* within that stretch, up to `accounted_ns` */
    uint64_t accounted_ns;
    uint64_t delay_end_ns;
    uint64_t next_interval_ns;
    uint64_t next_upkeep_ns;
    uint64_t intervals;
};

static void job_deinit(struct job *job)
{
    pevkit_set_destroy(job->set);
    stat_table_deinit(&job->table);
    printer_deinit(&job->printer);
    control_deinit(&job->control);
    free(job->readings);
}

DEFINE_AUTO_VALUE(job)

static bool by_part(const struct job *job)
{
    return job->settings->per_cpu || job->settings->per_thread;
}

static void account_until(struct run *run, uint64_t now)
{
    run->counting_ns += run->counting ? now - run->accounted_ns : 0;
    run->accounted_ns = now;
}

static struct pevkit_error *set_counting(struct run *run, bool counting)
{
    if (counting == run->counting)
        return NULL;
    account_until(run, clock_now_ns());
    run->counting = counting;
    struct pevkit_set *set = run->job->set;
    if (pevkit_set_size(set) == 0)
        return NULL;
    return counting ? pevkit_set_resume(set) : pevkit_set_stop(set, NULL);
}

static bool follows_on_every_core(const struct perf_event_attr *attr)
{
    return attr->type < PERF_TYPE_MAX && attr->type != PERF_TYPE_RAW && !(attr->config >> 32);
}

/*
 * A set-user-ID program that the command starts takes no events with it. The sign is that they were
 * on for far less time than the command's processes spent in user mode alone.
 */
static void withdraw_if_mostly_missed(const struct run *run, const struct pevkit_command_end *end)
{
    const struct job *job = run->job;
    const struct stat_settings *settings = job->settings;
    if (stat_measures_tasks(settings) || stat_measures_cpus(settings) || settings->delay_ns ||
        settings->control || settings->target.no_inherit)
        return;
    uint64_t followed_ns = 0;
    for (size_t i = 0; i < pevkit_set_size(job->set); i++)
        if (follows_on_every_core(pevkit_set_event(job->set, i)->attr))
            followed_ns = MAXIMUM(followed_ns, job->readings[i].enabled_ns);
    uint64_t user_ns = clock_timeval_ns(end->usage.ru_utime);
    if (!followed_ns || user_ns < 2 * followed_ns + USER_TIME_SLACK_NS)
        return;
    bool withdrew = false;
    for (size_t i = 0; i < pevkit_set_size(job->set); i++) {
        struct pevkit_reading *reading = &job->readings[i];
        if (reading->state != PEVKIT_EXACT && reading->state != PEVKIT_SCALED)
            continue;
        *reading = (struct pevkit_reading){.enabled_ns = user_ns, .state = PEVKIT_NOT_COUNTED};
        withdrew = true;
    }
    /* A program may be parsing stderr. */
    if (withdrew && (settings->format == STAT_TEXT || settings->output_path))
        message_print(
            "most of the command's work was not counted: the kernel drops the events of a "
            "set-user-ID, privileged or unreadable program");
}

/* Moves the counts of the stretch that ends at `accounted_ns` into the table. */
static struct pevkit_error *take_counts(struct run *run, const struct pevkit_command_end *end)
{
    struct job *job = run->job;
    size_t row_length = pevkit_set_size(job->set);
    memset(job->readings, 0, job->table.parts.count * row_length * sizeof *job->readings);
    TRY((by_part(job) ? pevkit_set_accumulate_parts : pevkit_set_accumulate)(job->set,
                                                                             job->readings));
    if (end)
        withdraw_if_mostly_missed(run, end);
    stat_table_add(&job->table, &(struct measurement){job->readings, row_length,
                                                      run->accounted_ns - run->stretch_start_ns,
                                                      run->counting_ns, end});
    run->stretch_start_ns = run->accounted_ns;
    run->counting_ns = 0;
    return NULL;
}

static struct pevkit_error *print_table(struct job *job)
{
    struct pevkit_error *error =
        printer_print(&job->printer, &job->table, pevkit_set_notices(job->set));
    stat_table_clear(&job->table);
    return error;
}

static struct pevkit_error *print_interval(struct run *run)
{
    account_until(run, clock_now_ns());
    TRY(take_counts(run, NULL));
    run->job->table.interval_end_ns = MAXIMUM(run->accounted_ns - run->start_ns, 1);
    return print_table(run->job);
}

static struct pevkit_error *obey_control(struct run *run)
{
    struct control *control = &run->job->control;
    control_receive(control);
    for (enum control_command command; (command = control_next(control));) {
        if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
            run->delay_end_ns = NEVER;
            TRY(set_counting(run, command == CONTROL_ENABLE));
        }
        run->stop_wanted |= command == CONTROL_STOP;
        control_acknowledge(control);
    }
    return NULL;
}

static void start_clocks(struct run *run)
{
    uint64_t interval_ns = run->job->settings->interval_ns;
    run->start_ns = run->stretch_start_ns = run->accounted_ns;
    run->next_interval_ns = interval_ns ? run->start_ns + interval_ns : NEVER;
}

static struct pevkit_error *do_what_is_due(struct run *run)
{
    const struct stat_settings *settings = run->job->settings;
    uint64_t now = clock_now_ns();
    if (now >= run->delay_end_ns) {
        run->delay_end_ns = NEVER;
        TRY(set_counting(run, true));
        start_clocks(run);
    }
    if (now >= run->next_interval_ns && run->delay_end_ns == NEVER) {
        /* Late ones are left out, so that the rest keep to the grid. */
        run->next_interval_ns =
            now + settings->interval_ns - (now - run->next_interval_ns) % settings->interval_ns;
        run->stop_wanted |= ++run->intervals == settings->interval_limit;
        TRY(print_interval(run));
    }
    if (now < run->next_upkeep_ns)
        return NULL;
    run->next_upkeep_ns = now + COUNTING_UPKEEP_MS * NS_PER_MS;
    return counting_keep_up(run->job->set);
}

static struct pevkit_error *wait_for_end(struct run *run)
{
    while (!run->stop_wanted) {
        uint64_t due = run->delay_end_ns == NEVER ? run->next_interval_ns : run->delay_end_ns;
        due = MINIMUM(due, run->next_upkeep_ns);
        uint64_t now = clock_now_ns();
        struct timespec timeout = clock_timespec(due > now ? due - now : 0);
        struct pollfd waits[] = {{.fd = pevkit_session_fd(run->session), .events = POLLIN},
                                 {.fd = run->job->control.command_fd, .events = POLLIN}};
        if (ppoll(waits, COUNT_OF(waits), &timeout, NULL) < 0 && errno != EINTR)
            return error_system(errno, "cannot wait for the target");
        if (pevkit_session_has_ended(run->session))
            break;
        if (waits[1].revents)
            TRY(obey_control(run));
        TRY(do_what_is_due(run));
    }
    return NULL;
}

/* The output is opened last, so that a mistyped event leaves an earlier result alone. */
static struct pevkit_error *prepare_first_run(struct job *job)
{
    TRY(stat_table_describe(&job->table, job->set, by_part(job)));
    TRY_ALLOC(job->readings = calloc(job->table.parts.count * pevkit_set_size(job->set) + 1,
                                     sizeof *job->readings));
    return printer_open(&job->printer);
}

static struct pevkit_error *begin(struct run *run)
{
    struct job *job = run->job;
    const struct stat_settings *settings = job->settings;
    bool is_first = !job->readings;
    TRY(pevkit_set_attach_session(job->set, run->session));
    if (is_first)
        TRY(stat_add_events(settings, job->set, &job->table));
    bool from_exec =
        !settings->delay_ns && !stat_measures_tasks(settings) && !stat_measures_cpus(settings);
    if (pevkit_set_size(job->set))
        TRY(from_exec ? pevkit_set_start(job->set) : pevkit_set_open(job->set));
    if (is_first)
        TRY(prepare_first_run(job));
    run->counting = from_exec;
    run->accounted_ns = clock_now_ns();
    TRY(set_counting(run, !settings->delay_ns));
    start_clocks(run);
    bool is_timed = settings->delay_ns && settings->delay_ns != DELAY_UNTIL_ENABLED;
    run->delay_end_ns = is_timed ? run->start_ns + settings->delay_ns : NEVER;
    run->next_upkeep_ns = run->start_ns + COUNTING_UPKEEP_MS * NS_PER_MS;
    return pevkit_session_start(run->session);
}

static struct pevkit_error *count_to_end(struct run *run)
{
    const struct stat_settings *settings = run->job->settings;
    TRY(wait_for_end(run));
    account_until(run, run->counting ? run->accounted_ns : clock_now_ns());
    TRY(set_counting(run, false));
    bool has_last_interval = !settings->interval_limit || run->intervals < settings->interval_limit;
    return settings->interval_ns && has_last_interval ? print_interval(run) : NULL;
}

static struct pevkit_error *measure(struct run *run)
{
    struct job *job = run->job;
    TRY(begin(run));
    AUTO(pevkit_error) struct pevkit_error *failure = count_to_end(run);
    /* Even after a failure, a command keeps the terminal until it ends. */
    if (failure && !job->settings->target.command)
        return TAKE(failure);
    if (failure)
        message_print_error_at_once(failure, "counting");
    if (run->stop_wanted)
        pevkit_session_interrupt(run->session, SIGTERM);
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(run->session, &end));
    TRY(TAKE(failure));
    if (end.exit_status && !(run->stop_wanted && end.signal == SIGTERM))
        job->exit_status = end.exit_status;
    if (end.signal && !run->stop_wanted && !interruptible_session_signal())
        message_print("the command was killed: %s", strsignal(end.signal));
    return job->settings->interval_ns ? NULL : take_counts(run, end.peak_bytes ? &end : NULL);
}

static struct pevkit_error *run_once(struct job *job)
{
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(interruptible_session_init(&holder, &job->settings->target));
    struct pevkit_error *error = measure(&(struct run){.job = job, .session = holder.session});
    job->interrupted = interruptible_session_signal() != 0;
    return counting_leave_session(job->set, error);
}

struct pevkit_error *stat_run(const struct stat_settings *settings, int *exit_status)
{
    AUTO(job) struct job job = {settings, .printer.settings = settings, .control = NO_CONTROL};
    if (settings->control)
        TRY(control_open(&job.control, settings->control));
    TRY(counting_create_set(&job.set));
    for (uint64_t done = 1, last = false; !last; done++) {
        TRY(run_once(&job));
        last = done == settings->runs || job.interrupted;
        if (!settings->interval_ns && (last || settings->runs == 0))
            TRY(print_table(&job));
    }
    *exit_status = job.exit_status;
    return printer_finish(&job.printer);
}
