#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include <pevkit/annotate.h>

DEFINE_AUTO_POINTER(pevkit_annotation)

static const char *input_path = DEFAULT_RECORDING;
static bool stdio;
static struct pevkit_annotation_options options = {.size = sizeof options};

static struct pevkit_error *run(struct invocation *invocation)
{
    char **operands = invocation->operands;
    if (operands[0] && operands[1])
        return error_new(PEVKIT_ERROR_USAGE, "annotate takes one function, not '%s' as well",
                         operands[1]);
    TRY(report_check_output(input_path, result_choice.path));
    struct pevkit_sample_options samples = sample_options_given();
    options.samples = &samples;
    options.function = operands[0];
    options.json = result_choice.is_json;
    options.color = !result_choice.path && output_is_decorated(stdout);
    AUTO(pevkit_annotation) struct pevkit_annotation *annotation = NULL;
    read_progress_expect(input_path);
    TRY(pevkit_annotation_create(input_path, &options, &annotation));
    read_progress_erase();
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, result_choice.path, stdout));
    TRY(pevkit_annotation_write(annotation, output.stream));
    TRY(output_finish(&output));
    message_print_notices(pevkit_annotation_notices(annotation), 0);
    return NULL;
}

static const struct option_group annotate_options = {
    "View",
    OPTIONS(OPTION('i', "input", "FILE", store_text, &input_path,
                   "the recording (default " DEFAULT_RECORDING "; - is stdin)"),
            OPTION('e', "event", "NAME", store_text, &options.event, "use this event's samples"),
            FLAG(0, "whole", &options.whole, "show every instruction, not only those near samples"),
            OPTION(0, "source-folder", "FOLDER", store_text, &options.source_folder,
                   "look for source files below this folder first"),
            FLAG(0, "stdio", &stdio, "print the result, as is always done"), RESULT_OPTIONS),
};

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show a function's hot lines and instructions",
    .operands = "[FUNCTION]",
    .operands_among_options = true,
    .description =
        "Shows the source lines and the instructions of a function, by default the "
        "hottest, each with its share of the function's samples. A sample often falls on "
        "the instruction after the one that took the time.\n"
        "\n"
        "    pevkit annotate parse_line",
    .option_groups = OPTION_GROUPS(&annotate_options, &sample_option_group),
    .run = run,
};
