#include "base/buffer.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include <pevkit/view.h>

DEFINE_AUTO_POINTER(pevkit_script)

static struct text_list inputs;
static const char *output_path;
static int format;
static struct buffer fields;
static struct pevkit_script_options options = {.size = sizeof options};

static struct pevkit_error *store_fields(const struct option_spec *option, const char *value)
{
    (void)option;
    buffer_append_format(&fields, "%s,", value);
    options.fields = buffer_text(&fields);
    return buffer_status(&fields);
}

static const struct option_group script_options = {
    "output",
    OPTIONS(OPTION('i', "input", "FILE", store_text_list, &inputs,
                   "the recording (default " DEFAULT_RECORDING "; - is stdin)"),
            OPTION('o', "output", "FILE", store_text, &output_path, "write the samples here"),
            OPTION(0, "format", "text|json", store_choice, &format, "their format"),
            OPTION('F', "fields", "FIELD,...", store_fields, NULL,
                   "comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, symoff, dso or "
                   "srcline, brstack; +FIELD and -FIELD change the usual ones"),
            OPTION(0, "event", "NAME", store_text, &options.event, "only this event"),
            FLAG('G', "hide-call-graph", &options.hide_stacks, "leave out the stacks"),
            FLAG(0, "ns", &options.nanoseconds, "show times to the nanosecond")),
};

static struct pevkit_error *run(struct invocation *invocation)
{
    (void)invocation;
    if (inputs.list.count > 1)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "'script' reads one recording"),
                                 "'pevkit report' merges several.");
    const char *input = inputs.list.count ? inputs.list.items[0] : DEFAULT_RECORDING;
    TRY(report_check_output(input, output_path));
    struct pevkit_sample_options samples = sample_options_given();
    struct pevkit_script_options chosen = options;
    chosen.samples = &samples;
    chosen.json = format != 0;
    AUTO(pevkit_script) struct pevkit_script *script = NULL;
    read_progress_expect(input);
    TRY(pevkit_script_open(input, &chosen, &script));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, stdout));
    read_progress_beside(output_path);
    TRY(pevkit_script_write(script, output.stream));
    read_progress_erase();
    TRY(output_finish(&output));
    message_print_notices(pevkit_script_notices(script), 0);
    return NULL;
}

const struct command script_command = {
    .name = "script",
    .summary = "list a recording's samples with their stacks",
    .description = "Prints each sample in the text of 'perf script', which stack collapsers read. "
                   "A stack that did not reach its root ends in a frame named [cut].",
    .option_groups = OPTION_GROUPS(&script_options, &sample_option_group),
    .run = run,
};
