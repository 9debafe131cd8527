#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include <pevkit/diff.h>

static const char *output_path;
static int format;
static bool children;
static struct pevkit_view_options view = {.size = sizeof view};

static struct pevkit_error *read_profile(const char *path, struct pevkit_profile **profile)
{
    struct pevkit_sample_options samples = sample_options_given();
    TRY(report_check_output(path, output_path));
    TRY(pevkit_profile_create(&samples, profile));
    return pevkit_profile_add_file(*profile, path);
}

/* Those about how a recording was made are `report`'s business; these change the comparison. */
static void print_gaps(const struct pevkit_profile *profile)
{
    const struct pevkit_notice *notice;
    for (size_t i = 0; (notice = pevkit_notices_get(pevkit_profile_notices(profile), i)); i++)
        if (notice->kind != PEVKIT_NOTICE_OTHER_EVENT)
            message_print("%s", notice->text);
}

static struct pevkit_error *run(struct invocation *invocation)
{
    const char *paths[] = {DEFAULT_RECORDING ".old", DEFAULT_RECORDING};
    char **operands = invocation->operands;
    if (operands[0] && operands[1] && operands[2])
        return error_new(PEVKIT_ERROR_USAGE, "diff takes two recordings, not '%s' as well",
                         operands[2]);
    if (operands[0] && operands[1])
        paths[0] = *operands++;
    paths[1] = operands[0] ? operands[0] : paths[1];
    AUTO(pevkit_profile) struct pevkit_profile *before = NULL;
    AUTO(pevkit_profile) struct pevkit_profile *after = NULL;
    read_progress_expect(paths[0]);
    read_progress_expect(paths[1]);
    TRY(read_profile(paths[0], &before));
    TRY(read_profile(paths[1], &after));
    read_progress_erase();

    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, stdout));
    view.format =
        (enum pevkit_view_format[]){PEVKIT_VIEW_TEXT, PEVKIT_VIEW_JSON, PEVKIT_VIEW_SVG}[format];
    view.totals = children ? PEVKIT_TOTALS_FIRST : PEVKIT_TOTALS_HIDDEN;
    report_suit_stream(&view, output.stream);
    TRY(pevkit_diff_write(before, after, &view, output.stream));
    TRY(output_finish(&output));
    print_gaps(before);
    print_gaps(after);
    return NULL;
}

static const struct option_group diff_options = {
    "View",
    OPTIONS(OPTION(0, "format", "text|json|svg", store_choice, &format,
                   "a table, or a differential flame graph"),
            OPTION('o', "output", "FILE", store_text, &output_path, "write the result here"),
            OPTION('e', "event", "NAME", store_text, &view.event, "compare this event"),
            FLAG(0, "children", &children, "compare each function with all that it calls"),
            OPTION(0, "percent-limit", "PERCENT", store_percent_limit, &view,
                   "show every change of at least so many points")),
};

const struct command diff_command = {
    .name = "diff",
    .summary = "show what grew and shrank between two recordings",
    .operands = "[[BEFORE] AFTER]",
    .operands_among_options = true,
    .description = "Compares each function's share of the two recordings, by default perf.data.old "
                   "and perf.data. A change that sampling alone could explain is marked as noise.\n"
                   "\n"
                   "    pevkit diff old.data new.data\n"
                   "    pevkit diff --format svg -o change.svg",
    .option_groups = OPTION_GROUPS(&diff_options, &sample_option_group),
    .run = run,
};
