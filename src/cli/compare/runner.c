#include "cli/compare/runner.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/compare/region_totals.h"
#include "cli/counting.h"
#include "cli/target.h"
#include <math.h>
#include <poll.h>

enum {
    SMALL_OUTPUT = 32768
};

static bool lists_event(const char *list, const char *name)
{
    for (const char *found = list; (found = strstr(found, name)); found++)
        if ((found == list || strchr(",{", found[-1])) && strchr(",}:", found[strlen(name)]))
            return true;
    return false;
}

/* The commands' regions count the same events, and the gates', unless the user has chosen theirs.
 */
static struct pevkit_error *offer_events_to_regions(const struct runner_options *options)
{
    AUTO(buffer) struct buffer names = {0};
    vector_for_each(list, &options->events.list)
        buffer_append_format(&names, "%s%s", names.size ? "," : "", *list);
    vector_for_each(gate, &options->gates.list) {
        const char *event = gate_region_event(gate);
        if (event && !lists_event(buffer_text(&names), event))
            buffer_append_format(&names, "%s%s", names.size ? "," : "", event);
    }
    TRY_ALLOC(!names.size || setenv("PEVKIT_REGIONS_EVENTS", buffer_text(&names), false) == 0);
    return buffer_status(&names);
}

struct pevkit_error *runner_create(const struct runner_options *options, struct results *results,
                                   struct runner **runner)
{
    AUTO(runner) struct runner *created = malloc(sizeof *created);
    TRY_ALLOC(created);
    *created = (struct runner){options, results, .regions_fd = -1};
    TRY(streams_init(&created->streams, !options->show_output));
    TRY(vector_extend_to(&created->lines, results->contenders.count));
    for (size_t i = 0; i < results->contenders.count; i++) {
        TRY(command_line_init(&created->lines.items[i], results->contenders.items[i].text));
        results->contenders.items[i].in_shell = created->lines.items[i].in_shell;
    }
    if (options->prepare)
        TRY(command_line_init(&created->prepare, options->prepare));
    TRY(region_totals_open(&created->regions_fd));
    TRY(offer_events_to_regions(options));
    TRY(counting_create_set(&created->set));
    *runner = TAKE(created);
    return NULL;
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    vector_for_each(line, &runner->lines)
        command_line_deinit(line);
    vector_deinit(&runner->lines);
    command_line_deinit(&runner->prepare);
    streams_deinit(&runner->streams);
    close_and_forget(&runner->regions_fd);
    pevkit_set_destroy(runner->set);
    free(runner);
}

static bool set_serves(const struct pevkit_set *set, const struct gate *gate)
{
    for (size_t i = 0; i < pevkit_set_size(set); i++) {
        const char *name = pevkit_set_event(set, i)->name;
        if (text_equal(name, gate->metric) || gate_names_fallback(gate, name))
            return true;
    }
    return false;
}

static struct pevkit_error *add_events(struct runner *runner)
{
    struct pevkit_set *set = runner->set;
    vector_for_each(list, &runner->options->events.list)
        TRY(pevkit_set_add(set, *list));
    vector_for_each(gate, &runner->options->gates.list) {
        bool is_missing = gate_needs_event(gate) && !set_serves(set, gate);
        struct pevkit_error *error = is_missing ? pevkit_set_add(set, gate->metric) : NULL;
        if (error)
            return error_with_context(error,
                                      "--fail-above takes " WALL_TIME ", " CPU_TIME ", " PEAK_MEMORY
                                      ", " REGION_PREFIX "NAME:METRIC or an event");
    }
    for (size_t i = 0; i < pevkit_set_size(set); i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(pevkit_set_event(set, i)->name, pevkit_set_event(set, earlier)->name))
                return error_new(PEVKIT_ERROR_USAGE, "'%s' is given twice",
                                 pevkit_set_event(set, i)->name);
    runner->has_its_events = true;
    return NULL;
}

static struct pevkit_error *wait_for_exit(struct runner *runner, struct pevkit_session *session)
{
    uint64_t upkeep_ns = clock_now_ns();
    /* After a small write we look away for a moment, or each line would cost the command a wake-up.
     */
    for (bool looking_away = false;;) {
        struct pollfd waits[] = {{.fd = pevkit_session_fd(session), .events = POLLIN},
                                 {.fd = runner->streams.output_fd, .events = POLLIN}};
        if (poll(waits, looking_away ? 1 : 2, looking_away ? 1 : COUNTING_UPKEEP_MS) < 0 &&
            errno != EINTR)
            return error_system(errno, "cannot wait for the command");
        if (pevkit_session_has_ended(session))
            return NULL;
        looking_away = waits[1].revents && streams_drain(&runner->streams) < SMALL_OUTPUT;
        if (clock_now_ns() - upkeep_ns >= COUNTING_UPKEEP_MS * NS_PER_MS) {
            upkeep_ns = clock_now_ns();
            TRY(counting_keep_up(runner->set));
        }
    }
}

static struct pevkit_error *add_counts(struct runner *runner, struct contender *contender)
{
    size_t count = pevkit_set_size(runner->set);
    AUTO_FREE struct pevkit_reading *readings = calloc(count, sizeof *readings);
    TRY_ALLOC(readings);
    TRY(pevkit_set_stop(runner->set, readings));
    for (size_t i = 0; i < count; i++) {
        const struct pevkit_set_event *event = pevkit_set_event(runner->set, i);
        bool counted = readings[i].state == PEVKIT_EXACT || readings[i].state == PEVKIT_SCALED;
        TRY(results_add_count(runner->results, contender, event->name,
                              event->unit ?: unit_of_event_named(event->name),
                              counted ? (double)readings[i].value * event->scale : NAN,
                              event->user_only));
    }
    return NULL;
}

static struct pevkit_error *add_measurements(struct runner *runner, struct contender *contender,
                                             const struct pevkit_command_end *end)
{
    struct results *results = runner->results;
    uint64_t cpu_ns = clock_timeval_ns(end->usage.ru_utime) + clock_timeval_ns(end->usage.ru_stime);
    TRY(results_add(results, contender, WALL_TIME, UNIT_NS, (double)end->elapsed_ns));
    TRY(results_add(results, contender, CPU_TIME, UNIT_NS, (double)cpu_ns));
    TRY(results_add(results, contender, PEAK_MEMORY, UNIT_BYTES, (double)end->peak_bytes));
    struct series *memory;
    TRY(results_series(results, contender, PEAK_MEMORY, UNIT_BYTES, &memory));
    memory->is_bound |= end->peak_is_bound;
    if (pevkit_set_size(runner->set))
        TRY(add_counts(runner, contender));
    return region_totals_take(runner->regions_fd, results, contender);
}

static struct pevkit_error *run_to_end(struct runner *runner, struct pevkit_session *session,
                                       struct pevkit_command_end *end)
{
    streams_drain(&runner->streams);
    runner->streams.tail_size = 0;
    if (ftruncate(runner->regions_fd, 0) != 0)
        return error_system(errno, "cannot empty the file for the totals of regions");
    TRY(pevkit_session_start(session));
    TRY(wait_for_exit(runner, session));
    TRY(pevkit_session_finish(session, end));
    streams_drain(&runner->streams);
    return NULL;
}

static struct pevkit_error *check_end(struct runner *runner, const char *text,
                                      const struct pevkit_command_end *end, bool may_fail)
{
    if (interruptible_session_signal()) {
        runner->exit_status = 128 + interruptible_session_signal();
        runner->streams.tail_size = 0;
        return error_new(PEVKIT_ERROR_SYSTEM, "interrupted, so there is no verdict");
    }
    if (!end->exit_status || may_fail)
        return NULL;
    runner->exit_status = end->exit_status;
    if (end->signal)
        return error_new(PEVKIT_ERROR_SYSTEM, "'%s' was killed: %s", text, strsignal(end->signal));
    return error_new(PEVKIT_ERROR_SYSTEM, "'%s' failed with status %d", text, end->exit_status);
}

static struct pevkit_error *measure(struct runner *runner, struct pevkit_session *session,
                                    struct contender *contender)
{
    TRY(pevkit_set_attach_session(runner->set, session));
    if (!runner->has_its_events)
        TRY(add_events(runner));
    if (pevkit_set_size(runner->set))
        TRY(pevkit_set_start(runner->set));
    struct pevkit_command_end end;
    TRY(run_to_end(runner, session, &end));
    TRY(check_end(runner, contender->text, &end, runner->options->ignore_failure));
    runner->streams.tail_size = 0;
    contender->failures += end.exit_status != 0;
    return add_measurements(runner, contender, &end);
}

static struct pevkit_error *hold_command(struct runner *runner, const struct command_line *line,
                                         struct interruptible_session *holder)
{
    struct pevkit_target target = {.size = sizeof target, .command = line->words.items};
    streams_lend(&runner->streams);
    struct pevkit_error *error = interruptible_session_init(holder, &target);
    streams_take_back(&runner->streams);
    return error;
}

static struct pevkit_error *prepare(struct runner *runner)
{
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(hold_command(runner, &runner->prepare, &holder));
    struct pevkit_command_end end;
    TRY(run_to_end(runner, holder.session, &end));
    return check_end(runner, runner->options->prepare, &end, false);
}

struct pevkit_error *runner_run(struct runner *runner, size_t contender)
{
    if (runner->options->prepare)
        TRY(prepare(runner));
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(hold_command(runner, &runner->lines.items[contender], &holder));
    return counting_leave_session(
        runner->set,
        measure(runner, holder.session, &runner->results->contenders.items[contender]));
}
