#include "base/text.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/report_stats.h"
#include <pevkit/view.h>
#include <sys/ioctl.h>

static struct text_list inputs;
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
    OPTIONS(OPTION('i', "input", "FILE", store_text_list, &inputs,
                   "the recording (default " DEFAULT_RECORDING "; - is stdin); several merge"),
            OPTION('o', "output", "FILE", store_text, &output_path, "write the report here"),
            OPTION(0, "format", "text|json|folded|svg|html|firefox|trace", store_choice, &format,
                   "the report's format"),
            FLAG(0, "stdio", &stdio, "print the report, as is always done"),
            FLAG(0, "stats", &stats, "only count the records of each type")),
};

static const struct option_group view_options = {
    "view",
    OPTIONS(OPTION('s', "sort", "KEY,...", store_text, &view.sort,
                   "a whole table, by comm, pid or tid (a thread), tgid (a process), dso, sym or "
                   "srcline"),
            OPTION(0, "children", NULL, store_children, NULL, "order the rows by total"),
            OPTION(0, "no-children", NULL, store_children, NULL, "leave out the totals"),
            OPTION('g', "call-graph", "ORDER", store_call_graph, &view,
                   "a whole tree: caller (from the top down), callee (from the bottom up) or none"),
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
    report_suit_stream(&options, out);
    TRY(pevkit_view_write(profile, &options, out));
    fflush(out);
    if (options.format != PEVKIT_VIEW_JSON || out != stderr)
        message_print_notices(pevkit_profile_notices(profile), 0);
    return NULL;
}

static struct pevkit_error *read_profile(struct pevkit_profile **profile)
{
    struct pevkit_sample_options samples = sample_options_given();
    TRY(pevkit_view_prepare(&view, &samples));
    TRY(pevkit_profile_create(&samples, profile));
    vector_for_each(path, &inputs.list)
        TRY(pevkit_profile_add_file(*profile, *path));
    return NULL;
}

static struct pevkit_error *check_options(void)
{
    bool has_tables = view.format == PEVKIT_VIEW_TEXT || view.format == PEVKIT_VIEW_JSON;
    if (!has_tables && (stats || view.sort))
        return error_new(PEVKIT_ERROR_USAGE, "--stats and --sort need --format text or json");
    if (!has_tables && view.format != PEVKIT_VIEW_SVG &&
        (view.function || view.has_percent_limit || view.tree == PEVKIT_TREE_BOTTOM_UP))
        return error_new(PEVKIT_ERROR_USAGE, "in this format stacks are always whole: it takes no "
                                             "--function, --percent-limit or -g callee");
    vector_for_each(path, &inputs.list)
        TRY(report_check_output(*path, output_path));
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    (void)invocation;
    if (inputs.list.count == 0)
        TRY(vector_push(&inputs.list, DEFAULT_RECORDING));
    view.format = (enum pevkit_view_format)format;
    view.weight = (enum pevkit_view_weight)weight;
    view.relative = percentage != 0;
    TRY(check_options());
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    if (!stats)
        TRY(read_profile(&profile));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, stdout));
    if (stats)
        TRY(report_print_stats(&inputs, view.format == PEVKIT_VIEW_JSON, output.stream));
    else
        TRY(report_write_view(profile, view, output.stream));
    return output_finish(&output);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where a recording's time went",
    .description = "Reads a recording, pevkit's or perf's, and prints a summary, the hottest "
                   "functions and the hot call paths. Self is the share of samples taken in a "
                   "function; total adds what it calls.\n"
                   "\n"
                   "  pevkit report --function malloc\n"
                   "  pevkit report --sort comm,dso\n"
                   "  pevkit report --format folded -o stacks.txt",
    .option_groups = OPTION_GROUPS(&file_options, &view_options, &sample_option_group),
    .run = run,
};
