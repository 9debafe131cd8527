#include "base/text.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include "cli/report_inputs.h"
#include "cli/report_stats.h"
#include <pevkit/recording.h>
#include <pevkit/view.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static struct text_list given_inputs;
static struct text_list labels;
static uint64_t threads;
static const char *output_path;
static int format;
static int percentage;
static int weight;
static bool stats;
static bool stdio;
static struct pevkit_view_options view = {.size = sizeof view};

struct pevkit_error *store_percent_limit(const struct option_spec *option, const char *value)
{
    struct pevkit_view_options *options = option->destination;
    char *end;
    options->percent_limit = strtod(value, &end);
    options->has_percent_limit = true;
    if (end > value && (!*end || text_equal(end, "%")) && options->percent_limit >= 0 &&
        options->percent_limit <= 100)
        return NULL;
    return error_new(PEVKIT_ERROR_USAGE, "'%s' is not a percentage from 0 to 100", value);
}

static struct pevkit_error *store_children(const struct option_spec *option, const char *value)
{
    (void)value;
    view.totals =
        text_starts_with(option->name, "no-") ? PEVKIT_TOTALS_HIDDEN : PEVKIT_TOTALS_FIRST;
    return NULL;
}

/* perf's list, as in "graph,0.5,caller". */
static struct pevkit_error *store_call_graph(const struct option_spec *option, const char *value)
{
    AUTO_FREE char *copy = strdup(value ?: "caller");
    TRY_ALLOC(copy);
    view.tree = PEVKIT_TREE_TOP_DOWN;
    char *rest = copy;
    for (const char *word; (word = strtok_r(rest, ", ", &rest));) {
        if (text_equal(word, "none"))
            view.tree = PEVKIT_TREE_NONE;
        else if (text_equal(word, "callee"))
            view.tree = PEVKIT_TREE_BOTTOM_UP;
        else if (strchr("0123456789.", word[0]))
            TRY(store_percent_limit(option, word));
        else if (!text_equal(word, "caller") && !text_equal(word, "graph") &&
                 !text_equal(word, "function") && !text_equal(word, "percent"))
            return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is no '%s' tree", word),
                                     "Give caller, callee or none. --format folded gives folded "
                                     "stacks.");
    }
    return NULL;
}

static const struct option_group file_options = {
    "files",
    OPTIONS(OPTION('i', "input", "FILE", store_text_list, &given_inputs,
                   "the recording (default " DEFAULT_RECORDING
                   "; - is stdin); several, or a folder of them, merge"),
            OPTION(0, "num-threads", "N", store_positive, &threads,
                   "read this many recordings at once (default: one for each CPU)"),
            OPTION('o', "output", "FILE", store_text, &output_path, "write the report here"),
            OPTION(0, "format", "text|json|folded|svg|html|pprof|firefox|trace", store_choice,
                   &format, "the report's format"),
            OPTION(0, "label", "KEY=VALUE", store_text_list, &labels,
                   "a label for every pprof sample; may repeat"),
            FLAG(0, "stdio", &stdio, "print the report, as is always done"),
            FLAG(0, "stats", &stats, "only count the records of each type")),
};

static const struct option_group view_options = {
    "view",
    OPTIONS(
        OPTION('s', "sort", "KEY,...", store_text, &view.sort,
               "a whole table, by comm, pid or tid (a thread), tgid (a process), dso, sym, "
               "srcline, rank or host"),
        OPTION(0, "children", NULL, store_children, NULL, "order the rows by total"),
        OPTION(0, "no-children", NULL, store_children, NULL, "leave out the totals"),
        {.letter = 'g',
         .name = "call-graph",
         .value_name = "ORDER",
         .help = "a whole tree: caller (from the top down), callee (from the bottom up) or none",
         .store = store_call_graph,
         .destination = &view,
         .value_optional_at_end = true},
        OPTION('G', "inverted", NULL, store_call_graph, &view, "the same as -g caller"),
        OPTION(0, "function", "NAME", store_text, &view.function,
               "what calls this function, and what it calls"),
        OPTION('e', "event", "NAME", store_text, &view.event, "only this event"),
        OPTION(0, "weight", "samples|wall", store_choice, &weight,
               "wall shows all of each thread's time, from a recording made with --wall"),
        OPTION(0, "percent-limit", "PERCENT", store_percent_limit, &view,
               "show the rows and branches with at least this share"),
        OPTION(0, "percentage", "absolute|relative", store_choice, &percentage,
               "shares of all samples (the default), or of those that the filters keep"),
        FLAG('n', "show-nr-samples", &view.sample_counts, "show sample counts too")),
};

void report_suit_stream(struct pevkit_view_options *options, FILE *out)
{
    struct winsize window;
    options->color = output_is_decorated(out);
    options->width = ioctl(fileno(out), TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

struct pevkit_error *report_write_view(struct pevkit_profile *profile,
                                       struct pevkit_view_options options, FILE *out)
{
    read_progress_erase();
    report_suit_stream(&options, out);
    TRY(pevkit_view_write(profile, &options, out));
    fflush(out);
    if (options.format != PEVKIT_VIEW_JSON || out != stderr)
        message_print_notices(pevkit_profile_notices(profile), 0);
    return NULL;
}

static struct pevkit_error *read_profile(const struct text_list *inputs,
                                         struct pevkit_profile **profile)
{
    struct pevkit_sample_options samples = sample_options_given();
    TRY(pevkit_view_prepare(&view, &samples));
    TRY(pevkit_profile_create(&samples, profile));
    vector_for_each(path, &inputs->list)
        read_progress_expect(*path);
    return pevkit_profile_add_files(*profile, inputs->list.items, inputs->list.count, threads);
}

static struct pevkit_error *find_inputs(char **operands, struct report_inputs *inputs)
{
    for (; *operands; operands++)
        TRY(vector_push(&given_inputs.list, *operands));
    if (given_inputs.list.count == 0)
        TRY(vector_push(&given_inputs.list, DEFAULT_RECORDING));
    vector_for_each(path, &given_inputs.list)
        TRY(report_inputs_add(inputs, *path));
    size_t from_stdin = 0;
    vector_for_each(path, &inputs->paths.list) {
        TRY(report_check_output(*path, output_path));
        from_stdin += text_equal(*path, "-");
    }
    return from_stdin > 1 ? error_new(PEVKIT_ERROR_USAGE, "standard input can be read only once")
                          : NULL;
}

static struct pevkit_error *check_options(void)
{
    bool has_tables = view.format == PEVKIT_VIEW_TEXT || view.format == PEVKIT_VIEW_JSON;
    bool to_stdout = !output_path || text_equal(output_path, "-");
    if (view.format == PEVKIT_VIEW_PPROF && to_stdout && isatty(STDOUT_FILENO))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "will not write pprof's binary format to a terminal"),
            "Name a file, as in -o profile.pb.gz, or use a pipe.");
    if (!has_tables && (stats || view.sort))
        return error_new(PEVKIT_ERROR_USAGE, "--stats and --sort need --format text or json");
    if (!has_tables && view.format != PEVKIT_VIEW_SVG &&
        (view.function || view.has_percent_limit || view.tree == PEVKIT_TREE_BOTTOM_UP))
        return error_new(PEVKIT_ERROR_USAGE, "in this format stacks are always whole: it takes no "
                                             "--function, --percent-limit or -g callee");
    return NULL;
}

/* A pipe cannot be read a second time. */
static bool is_sched_recording(const char *path)
{
    struct stat status;
    struct pevkit_recording *recording;
    if (text_equal(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        error_discard(pevkit_recording_open(path, &recording)))
        return false;
    const char *arguments = strchr(pevkit_recording_info(recording)->command_line ?: "", ' ');
    bool found = arguments && text_starts_with(arguments, " sched record");
    pevkit_recording_destroy(recording);
    return found;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    view.format = (enum pevkit_view_format)format;
    view.weight = (enum pevkit_view_weight)weight;
    view.labels = labels.list.items;
    view.label_count = labels.list.count;
    view.relative = percentage != 0;
    TRY(check_options());
    AUTO(report_inputs) struct report_inputs inputs = {0};
    TRY(find_inputs(invocation->operands, &inputs));
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    if (!stats)
        TRY(read_profile(&inputs.paths, &profile));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, stdout));
    if (stats)
        TRY(report_print_stats(&inputs.paths, view.format == PEVKIT_VIEW_JSON, output.stream));
    else
        TRY(report_write_view(profile, view, output.stream));
    TRY(output_finish(&output));
    const char *first = inputs.paths.list.items[0];
    if (!stats && view.format == PEVKIT_VIEW_TEXT && is_sched_recording(first))
        message_print(
            "this is a recording of scheduling: 'pevkit sched latency -i %s' shows who waited",
            first);
    return NULL;
}

const struct command report_command = {
    .name = "report",
    .summary = "show where a recording's time went",
    .operands = "[RECORDING|FOLDER...]",
    .operands_among_options = true,
    .description = "Reads a recording, pevkit's or perf's, and prints a summary, the hottest "
                   "functions and the hot call paths. Self is the share of samples taken in a "
                   "function; total adds what it calls.\n"
                   "\n"
                   "  pevkit report --function malloc\n"
                   "  pevkit report --sort comm,dso\n"
                   "  pevkit report perf.data.*\n"
                   "  pevkit report --format folded -o stacks.txt",
    .option_groups = OPTION_GROUPS(&file_options, &view_options, &sample_option_group),
    .run = run,
};
