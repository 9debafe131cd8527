#include "base/text.h"
#include "cli/command.h"
#include "cli/compare/baseline.h"
#include "cli/compare/experiment.h"
#include "cli/compare/report.h"
#include "cli/compare/runner.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include <malloc.h>
#include <sys/random.h>

static struct runner_options options;
static uint64_t rounds;
static uint64_t warm_up_rounds = 1;
static const char *save_path;
static const char *baseline_path;
static struct progress_bar bar;

static struct pevkit_error *store_gate(const struct option_spec *option, const char *value)
{
    return gates_add(option->destination, value);
}

static struct pevkit_error *take_commands(char **operands, struct results *results)
{
    for (; *operands; operands++)
        if (!text_equal(*operands, "--"))
            TRY(results_add_contender(results, *operands));
    if (results->contenders.count == 0)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is nothing to compare"),
                                 "Give each command in quotes: pevkit compare './old 1' './new 1'");
    if (rounds > MOST_RUNS || warm_up_rounds > MOST_RUNS)
        return error_new(PEVKIT_ERROR_LIMIT, "a command may run at most %d times", MOST_RUNS);
    if (options.gates.list.count && options.ignore_failure)
        return error_new(PEVKIT_ERROR_USAGE, "a gate cannot pass a command that fails, so "
                                             "--fail-above cannot go with --ignore-failure");
    if (options.gates.list.count && results->contenders.count == 1 && !baseline_path)
        return error_new(PEVKIT_ERROR_USAGE, "--fail-above needs a second command, or --baseline");
    return NULL;
}

static struct pevkit_error *take_baseline(struct results *baseline, struct analysis *analysis)
{
    TRY(baseline_read(baseline_path, baseline));
    /* What we hold when we fork is the least peak that a command can show. */
    malloc_trim(0);
    analysis->baseline = baseline;
    for (size_t i = 0; i < analysis->results->contenders.count; i++)
        if (!analysis_reference(analysis, i))
            return error_with_remedy(error_new(PEVKIT_ERROR_NOT_FOUND,
                                               "the baseline '%s' lacks '%s'", baseline_path,
                                               analysis->results->contenders.items[i].text),
                                     "It holds several commands, so each is found by its text.");
    return NULL;
}

static struct pevkit_error *run_contender(void *runner, size_t contender, double share_done)
{
    progress_bar_draw(&bar, share_done);
    return runner_run(runner, contender);
}

static struct pevkit_error *conduct(struct runner *runner, struct analysis *analysis)
{
    struct experiment experiment = {runner->results, warm_up_rounds, rounds, .run = run_contender,
                                    .context = runner};
    if (getrandom(experiment.random_state, sizeof experiment.random_state, 0) < 0)
        return error_system(errno, "cannot draw the order of the runs");
    bar.wanted = !options.show_output && output_is_decorated(stderr);
    struct pevkit_error *error = experiment_conduct(&experiment, analysis);
    progress_bar_erase(&bar);
    return error;
}

/* Under a gate, every failure is one that leaves it unjudged. */
static struct pevkit_error *end_in_failure(const struct runner *runner, struct pevkit_error *taken,
                                           struct invocation *invocation)
{
    if (!runner->exit_status && !options.gates.list.count)
        return taken;
    AUTO(pevkit_error) struct pevkit_error *error = taken;
    const struct streams *streams = &runner->streams;
    fwrite(streams->tail, 1, streams->tail_size, stderr);
    if (streams->tail_size && streams->tail[streams->tail_size - 1] != '\n')
        fputc('\n', stderr);
    message_print_error(error);
    invocation->exit_status = options.gates.list.count ? EXIT_OWN_FAILURE : runner->exit_status;
    return NULL;
}

static struct pevkit_error *print_result(struct output *output, const struct analysis *analysis,
                                         const struct pevkit_notices *notices)
{
    if (result_choice.is_json) {
        TRY(comparison_print_json(output->stream, analysis, notices));
    } else {
        message_print_notices(notices, 0);
        comparison_print_text(output->stream, analysis);
    }
    return output_finish(output);
}

static struct pevkit_error *explain_unjudged(const struct analysis *analysis,
                                             const struct judgement *judgement)
{
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_USAGE, "cannot judge '%s' of '%s'", judgement->gate->metric,
                  analysis->results->contenders.items[judgement->contender].text);
    if (judgement->outcome == GATE_TOO_NOISY)
        return error_with_remedy(error,
                                 "It looks far above the limit, but the runs differ too much to "
                                 "be sure. Give more runs with -r.");
    if (judgement->outcome == GATE_TOO_FEW_RUNS)
        return error_with_remedy(error, "There are too few runs. Give -r %zu or more%s.",
                                 fewest_pairs(analysis->risk),
                                 analysis->baseline ? ", for the baseline too" : "");
    if (!judgement->finding)
        return error_with_remedy(
            error, "No run gave such a metric. The result names those that there are.");
    if (judgement->finding->has_other_modes)
        return error_with_remedy(error,
                                 "Only one side counted the kernel's share. Measure both with "
                                 "the same privileges, or add :u to the event on both.");
    if (judgement->finding->series && analysis->baseline)
        return error_with_remedy(
            error, "The baseline lacks it. Save one with the same events and privileges.");
    return error_with_remedy(error, "It was not counted in every run of both commands.");
}

static struct pevkit_error *conclude(const struct analysis *analysis, struct invocation *invocation)
{
    enum gate_outcome worst = analysis_worst_outcome(analysis);
    if (worst <= GATE_UNDECIDED)
        return save_path ? baseline_write(save_path, analysis->results) : NULL;
    /* Or running the same line again would pass. */
    if (save_path)
        message_print("'%s' is not saved, since a gate does not hold", save_path);
    vector_for_each(judgement, &analysis->judgements)
        if (judgement->outcome == worst && worst != GATE_FAILS)
            return explain_unjudged(analysis, judgement);
    invocation->exit_status = 1;
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    AUTO(results) struct results results = {0};
    AUTO(results) struct results baseline = {0};
    AUTO(analysis) struct analysis analysis = {.results = &results, .gates = &options.gates};
    TRY(take_commands(invocation->operands, &results));
    if (baseline_path)
        TRY(take_baseline(&baseline, &analysis));
    if (save_path)
        TRY(baseline_check_place(save_path));
    AUTO(runner) struct runner *runner = NULL;
    TRY(runner_create(&options, &results, &runner));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, result_choice.path, options.show_output ? stderr : stdout));
    struct pevkit_error *error = conduct(runner, &analysis);
    if (error)
        return end_in_failure(runner, error, invocation);
    TRY(print_result(&output, &analysis, pevkit_set_notices(runner->set)));
    return conclude(&analysis, invocation);
}

static const struct option_group run_options = {
    "Runs",
    OPTIONS(
        OPTION('e', "event", "EVENT,...", store_text_list, &options.events,
               "count these events too"),
        OPTION('r', "runs", "N", store_positive, &rounds,
               "of each command; by default, about 2 s of them"),
        OPTION('w', "warmup", "N", store_number, &warm_up_rounds,
               "unmeasured runs first; by default 1"),
        OPTION(0, "prepare", "COMMAND", store_text, &options.prepare,
               "run this, unmeasured, before each run"),
        FLAG(0, "show-output", &options.show_output, "let the commands write to stdout and stderr"),
        FLAG(0, "ignore-failure", &options.ignore_failure, "measure commands that fail")),
};

static const struct option_group result_options = {
    "Result",
    OPTIONS(OPTION(0, "fail-above", "METRIC=N%", store_gate, &options.gates,
                   "exit with 1 if it grew by more; may repeat"),
            OPTION(0, "save", "FILE", store_text, &save_path, "keep these runs as a baseline"),
            OPTION(0, "baseline", "FILE", store_text, &baseline_path,
                   "compare with it, not with the first command"),
            RESULT_OPTIONS),
};

const struct command compare_command = {
    .name = "compare",
    .summary = "compare commands, and tell a change from noise",
    .operands = "'COMMAND' ['COMMAND'...]",
    .operands_among_options = true,
    .description =
        "Runs the commands in turn, in random order, and compares each with the first: "
        "wall-time, cpu-time, peak-memory, any events, and those of named regions, as "
        "region:NAME:METRIC. A gate exits with 0 if it holds, 1 if it does not, and 125 if "
        "it cannot be judged.\n"
        "\n"
        "    pevkit compare './old input' './new input'\n"
        "    pevkit compare ./old ./new --fail-above wall-time=5%\n"
        "    pevkit compare ./solver -e instructions --save base.json\n"
        "    pevkit compare ./solver --baseline base.json --fail-above instructions=1%",
    .option_groups = OPTION_GROUPS(&run_options, &result_options),
    .run = run,
};
