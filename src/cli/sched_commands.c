/* `sched latency` and `sched timehist`. `sched record` is beside `record`. */
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include "cli/sched.h"
#include "cli/sched_history.h"

DEFINE_AUTO_POINTER(pevkit_sched)
DEFINE_AUTO_POINTER(pevkit_recording)

enum {
    ROWS_SHOWN = 8
};

static const char *input_path = DEFAULT_RECORDING;
static int format;
static int order;
static bool all_rows;
static bool summary_only;
static bool with_summary;
static bool always_shown;
static struct pevkit_sched_options options = {.size = sizeof options};
static struct sched_history history;

static struct pevkit_error *print_result(const struct sched_view *view,
                                         const struct pevkit_recording *recording)
{
    if (format) {
        fputs(history.count ? "],\n" : options.visit_run ? "{\"runs\":[],\n" : "{", view->out);
        return sched_print_json_members(view, recording);
    }
    if (options.visit_run && !with_summary)
        return NULL;
    if (history.count)
        fputc('\n', view->out);
    TRY(sched_print_findings(view));
    return sched_print_tables(view);
}

static struct pevkit_error *run_latency(struct invocation *invocation)
{
    (void)invocation;
    TRY(report_check_output(input_path, history.output_path));
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    read_progress_expect(input_path);
    if (options.visit_run)
        read_progress_beside(history.output_path);
    TRY(pevkit_recording_open(input_path, &recording));
    pevkit_recording_set_progress(recording, read_progress_add, NULL);
    AUTO(pevkit_sched) struct pevkit_sched *sched = NULL;
    TRY(pevkit_sched_read(recording, &options, &sched));
    read_progress_erase();
    TRY(sched_history_open(&history));
    struct sched_view view = {sched, history.output.stream, (enum sched_order)order,
                              all_rows ? SIZE_MAX : ROWS_SHOWN};
    TRY(print_result(&view, recording));
    TRY(output_finish(&history.output));
    message_print_notices(pevkit_recording_notices(recording), 0);
    message_print_notices(pevkit_sched_notices(sched), 0);
    return NULL;
}

static struct pevkit_error *run_timehist(struct invocation *invocation)
{
    history.json = format != 0;
    history.everyone = all_rows;
    options.visit_run = summary_only ? NULL : sched_history_print;
    options.context = &history;
    return run_latency(invocation);
}

static const struct option_group file_options = {
    "Files",
    OPTIONS(
        OPTION('i', "input", "FILE", store_text, &input_path,
               "the recording (default " DEFAULT_RECORDING "; - is stdin)"),
        OPTION('o', "output", "FILE", store_text, &history.output_path, "write the result here"),
        OPTION(0, "format", "text|json", store_choice, &format, "its format"),
        OPTION('C', "cpu", "CPUS", store_text, &options.cpus,
               "only the turns on these CPUs, and the waits around them")),
};

static const struct option_group latency_options = {
    "Tables",
    OPTIONS(OPTION('s', "sort", "active|runtime|runnable|blocked|switch|avg|max", store_choice,
                   &order, "the order of threads; active is all but interruptible sleep"),
            FLAG(0, "all", &all_rows, "every row, and not just the first of each table")),
};

static const struct option_group timehist_options = {
    "History",
    OPTIONS(OPTION('p', "pid", "PID,...", store_id_list, &history.pids, "only these processes"),
            OPTION('t', "tid", "TID,...", store_id_list, &history.tids, "only these threads"),
            FLAG(0, "all", &all_rows, "threads outside the target too"),
            FLAG('s', "summary", &summary_only, "only the tables of `sched latency`"),
            FLAG('S', "with-summary", &with_summary, "those tables after the history"),
            FLAG(0, "state", &always_shown, "show the state after each turn, as is always done")),
};

const struct command sched_latency_command = {
    .name = "sched latency",
    .summary = "show how long threads ran and waited, and why",
    .description = "Reads a recording from `pevkit sched record` or `perf sched record`. It names "
                   "the main cause of waiting, and shows each thread's running, runnable and "
                   "blocked time, the longest waits for a CPU with what held it, and who wakes "
                   "whom. The target's threads come first.",
    .option_groups = OPTION_GROUPS(&file_options, &latency_options),
    .run = run_latency,
};

const struct command sched_timehist_command = {
    .name = "sched timehist",
    .summary = "list each turn of each thread on a CPU",
    .description = "Prints a line as each turn ends: how long the thread had been off the CPUs, "
                   "how much of that it waited for one, how long it ran, the state that it left "
                   "in, and who had woken it. A time that was not recorded is shown as -.",
    .option_groups = OPTION_GROUPS(&file_options, &timehist_options),
    .run = run_timehist,
};
