#include "cli/record.h"
#include "cli/report.h"
#include "cli/target.h"

static struct pevkit_error *run(struct invocation *invocation)
{
    AUTO(recording_file) struct recording_file file = {0};
    TRY(recording_file_create(&file, sampling_output_pattern()));
    if (!file.final_path)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE,
                      "profile reads its recording back, so '%s' must be a file", file.path),
            "To use a pipe: pevkit record -o - -- COMMAND | pevkit report -i -");
    struct pevkit_capture_options options = sampling_from_options(invocation);
    struct pevkit_capture_totals totals;
    /* The report repeats the recording's notices. */
    TRY(record_target(invocation, &options, &file, false, &totals));
    return report_print_default(file.final_path, invocation->operands[0] ? stderr : stdout);
}

const struct command profile_command = {
    .name = "profile",
    .summary = "record a program and print where its time went",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description = "Does 'record' and then 'report'. The recording stays, for other views of it.\n"
                   "\n"
                   "    pevkit profile -- python3 script.py",
    .option_groups = OPTION_GROUPS(&target_options, &sampling_options),
    .run = run,
};
