#include "base/clock.h"
#include "check/check.h"
#include "cli/command.h"
#include "cli/output.h"
#include <inttypes.h>

static int format;
static const char *output_path;
static bool list_only;
static struct text_list exclusions;
static uint64_t repeat = 1;
static uint64_t jobs = 4;
static uint64_t time_limit_ns = 30 * NS_PER_SECOND;

static struct pevkit_error *run_rounds(struct check_results *results)
{
    bool show_progress = repeat > 1 && output_is_decorated(stderr);
    for (uint64_t round = 0; round < repeat; round++) {
        if (show_progress)
            fprintf(stderr, "run %" PRIu64 " of %" PRIu64 ", %zu failed\r", round + 1, repeat,
                    check_count(results, CHECK_FAIL));
        TRY(check_run(results, jobs, time_limit_ns));
    }
    if (show_progress)
        fputs("\033[K", stderr);
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    if (list_only && format != CHECK_FORMAT_TEXT && format != CHECK_FORMAT_JSON)
        return error_new(PEVKIT_ERROR_USAGE, "--list prints only text or json");
    AUTO_VECTOR struct check_results results = {0};
    TRY(check_select(invocation->operands, exclusions.list.items, exclusions.list.count, &results));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, output_path, stdout));
    if (list_only) {
        TRY(check_print_list(output.stream, &results, (enum check_format)format));
        return output_finish(&output);
    }
    TRY(run_rounds(&results));
    TRY(check_print_results(output.stream, &results, (enum check_format)format,
                            output_is_decorated(output.stream)));
    invocation->exit_status = check_count(&results, CHECK_FAIL) > 0;
    return output_finish(&output);
}

static const struct option_group check_options = {
    "Options",
    OPTIONS(FLAG(0, "list", &list_only, "give each check's rule, and run nothing"),
            OPTION(0, "exclude", "PATTERN", store_text_list, &exclusions,
                   "leave out these checks; may repeat"),
            OPTION('r', "repeat", "N", store_positive, &repeat,
                   "run each check N times; one failure fails it"),
            OPTION('j', "jobs", "N", store_positive, &jobs, "run N checks at a time (default 4)"),
            OPTION(0, "timeout", "TIME", store_seconds, &time_limit_ns,
                   "fail a check that takes longer (default 30s)"),
            OPTION(0, "format", "text|json|tap|junit", store_choice, &format,
                   "how to print the verdicts"),
            OPTION('o', "output", "FILE", store_text, &output_path, "write the verdicts to FILE")),
};

const struct command check_command = {
    .name = "check",
    .summary = "test whether this kernel's perf events can be trusted",
    .operands = "[PATTERN...]",
    .operands_among_options = true,
    .description = "Holds the kernel, and the CPU or hypervisor under it, to the rules of "
                   "perf_event_open(2). A pattern is an id, a family such as 'ring', or a glob. A "
                   "check that lacks a feature or a privilege is skipped, with the reason. The "
                   "exit status is 1 if any check fails.",
    .option_groups = OPTION_GROUPS(&check_options),
    .run = run,
};
