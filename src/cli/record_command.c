#include "base/json.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/record.h"
#include "cli/rotation.h"
#include "cli/target.h"

enum summary_format {
    SUMMARY_TEXT,
    SUMMARY_JSON
};

static int summary_format;
static bool quiet;

static void print_losses(const struct pevkit_capture_totals *totals)
{
    if (totals->lost_records)
        message_print("%s records were lost; a larger -m or a lower rate would keep them",
                      text_of_count(totals->lost_records).text);
    if (totals->throttles)
        message_print("the kernel throttled sampling %s times, which leaves gaps; lower the rate",
                      text_of_count(totals->throttles).text);
}

static void print_summary(const struct recording_file *file,
                          const struct pevkit_capture_totals *totals)
{
    AUTO(buffer) struct buffer cut = {0};
    if (totals->cut_stacks)
        buffer_append_format(&cut, ", %s with a cut stack (%.1f%%)",
                             text_of_count(totals->cut_stacks).text,
                             100.0 * (double)totals->cut_stacks / (double)totals->samples);
    message_print("wrote %s (%s): %s sample%s%s", file->is_stdout ? "stdout" : file->path,
                  text_of_bytes(totals->bytes_written).text, text_of_count(totals->samples).text,
                  totals->samples == 1 ? "" : "s", buffer_text(&cut));
}

static void print_scheduling_summary(const struct recording_file *file,
                                     const struct pevkit_capture_totals *totals)
{
    message_print("wrote %s (%s); `pevkit sched latency` reads it",
                  file->is_stdout ? "stdout" : file->path,
                  text_of_bytes(totals->bytes_written).text);
}

static struct pevkit_error *print_json_summary(const struct recording_file *file,
                                               const struct pevkit_capture_totals *totals,
                                               FILE *out)
{
    return json_print(out, json_pack("{so sI sI sI sI sI}", "file", json_text(file->path), "bytes",
                                     (json_int_t)totals->bytes_written, "samples",
                                     (json_int_t)totals->samples, "cut_stacks",
                                     (json_int_t)totals->cut_stacks, "lost",
                                     (json_int_t)totals->lost_records, "throttles",
                                     (json_int_t)totals->throttles));
}

static struct pevkit_error *record_and_sum_up(struct invocation *invocation, bool scheduling)
{
    AUTO(recording_file) struct recording_file file = {0};
    TRY(recording_file_create(&file, sampling_output_pattern()));
    struct pevkit_capture_options options = sampling_from_options(invocation);
    options.scheduling = scheduling;
    struct recording_outcome outcome;
    bool as_text = summary_format == SUMMARY_TEXT;
    TRY(rotation_prepare(&file, &options, as_text && !quiet));
    TRY(record_target(invocation, &options, &file, as_text && !quiet, &outcome));
    TRY(rotation_finish(&file));
    if (!as_text)
        return print_json_summary(&file, &outcome.totals,
                                  invocation->operands[0] || file.is_stdout ? stderr : stdout);
    if (!quiet)
        (scheduling ? print_scheduling_summary : print_summary)(&file, &outcome.totals);
    print_losses(&outcome.totals);
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    return record_and_sum_up(invocation, false);
}

static struct pevkit_error *run_scheduling(struct invocation *invocation)
{
    return record_and_sum_up(invocation, true);
}

static const struct option_group summary_options = {
    "Summary",
    OPTIONS(
        FLAG('q', "quiet", &quiet, "say nothing but errors and losses"),
        OPTION(0, "format", "text|json", store_choice, &summary_format, "how to print the totals")),
};

const struct command record_command = {
    .name = "record",
    .summary = "sample a program into perf.data",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description =
        "Samples a command, processes, threads or CPUs, unwinding each stack as it comes. "
        "The recording is compressed perf.data that perf reads too. It carries its "
        "function names, and no stack bytes.\n"
        "\n"
        "    pevkit record -- ./server\n"
        "    pevkit record -p 1234 --duration 10s",
    .option_groups = OPTION_GROUPS(&target_options, &sampling_options, &capture_options,
                                   &rotation_options, &summary_options),
    .run = run,
};

const struct command sched_record_command = {
    .name = "sched record",
    .summary = "record when threads run, wait and wake each other",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description =
        "Records every switch and wake-up on the machine, and which threads are the target's, for "
        "`sched latency` and `sched timehist`. Without root it records the target's own switches, "
        "and says what those cannot tell.\n"
        "\n"
        "    pevkit sched record -- make -j8\n"
        "    pevkit sched record -p 1234 --duration 10s",
    .option_groups = OPTION_GROUPS(&target_options, &recording_options, &summary_options),
    .run = run_scheduling,
};
