#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/target.h"
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SHORTEST_JUDGED_NS (100 * NS_PER_MS)

static const char *page_pattern = "pevkit.html";
static int format;

/* The page tells as much as the recording. Under sudo, the user's browser must still open it. */
static struct pevkit_error *create_private_page(const char *path)
{
    AUTO_CLOSE int created = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const char *user = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    if (created >= 0 && user && fchown(created, (uid_t)strtoul(user, NULL, 10), (gid_t)-1) != 0)
        return error_system(errno, "cannot give '%s' to user %s", path, user);
    return NULL;
}

/* Before the run, which may be long. A page that is there already stays until then. */
static struct pevkit_error *check_page_path(const char *path, const struct recording_file *file)
{
    if (text_equal(path, "-"))
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "--html needs a file, not '-'"),
                                 "'pevkit report --format html' writes the page to stdout.");
    AUTO_CLOSE int trial = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int errnum = trial >= 0 || errno == EEXIST ? 0 : errno;
    struct stat status;
    if (trial < 0 && !errnum && stat(path, &status) == 0)
        errnum = S_ISDIR(status.st_mode) ? EISDIR : eaccess(path, W_OK) != 0 ? errno : 0;
    struct pevkit_error *error = errnum ? error_system(errnum, "cannot create '%s'", path)
                                        : report_check_output(file->final_path, path);
    if (trial >= 0)
        unlink(path);
    return error ? error_with_remedy(error, "Name another place with --html FILE.") : NULL;
}

static struct pevkit_error *write_page(struct pevkit_profile *profile, const char *path,
                                       enum pevkit_view_weight weight)
{
    TRY(create_private_page(path));
    AUTO(output) struct output output = {.stream = fopen(path, "ae"), .path = path};
    /* Under a launcher, several ranks may write the same page: let the last do so whole. */
    if (!output.stream)
        return error_with_remedy(
            error_system(errno, "cannot create '%s'", path),
            "'pevkit report --format html -o FILE' writes the page elsewhere.");
    flock(fileno(output.stream), LOCK_EX);
    if (ftruncate(fileno(output.stream), 0) != 0 && errno != EINVAL)
        return error_system(errno, "cannot replace '%s'", path);
    struct pevkit_view_options view = {
        .size = sizeof view, .format = PEVKIT_VIEW_HTML, .weight = weight};
    TRY(pevkit_view_write(profile, &view, output.stream));
    return output_finish(&output);
}

static struct pevkit_error *report(const struct recording_file *file, const char *page_path,
                                   bool wall, FILE *out)
{
    struct pevkit_sample_options samples = {.size = sizeof samples, .with_timeline = true};
    struct pevkit_view_options view = {.size = sizeof view,
                                       .format = (enum pevkit_view_format)format};
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    TRY(pevkit_profile_create(&samples, &profile));
    TRY(pevkit_profile_add_file(profile, file->final_path));
    TRY(report_write_view(profile, view, out));
    TRY(write_page(profile, page_path, wall ? PEVKIT_WEIGHT_WALL : PEVKIT_WEIGHT_SAMPLES));
    if (view.format == PEVKIT_VIEW_TEXT)
        message_print("wrote %s, and %s for a browser", file->path, page_path);
    return NULL;
}

/* The kernel's totals miss children that nobody waits for, and samples may miss kernel time. */
static void point_to_wall_time(const struct pevkit_capture_options *options,
                               const struct recording_outcome *outcome)
{
    if (options->wall || options->event_count || options->period ||
        outcome->elapsed_ns < SHORTEST_JUDGED_NS || outcome->totals.lost_records ||
        outcome->totals.throttles || options->frequency == PEVKIT_HIGHEST_FREQUENCY)
        return;
    /* The last sample may stand for less than its period. */
    uint64_t whole_periods = outcome->totals.samples - MINIMUM(outcome->totals.samples, 1);
    uint64_t sampled_ns =
        whole_periods * (NS_PER_SECOND / (options->frequency ?: PEVKIT_DEFAULT_FREQUENCY));
    uint64_t ran_ns = MAXIMUM(outcome->cpu_ns, sampled_ns);
    if (ran_ns < outcome->elapsed_ns / 2)
        message_print("the program mostly waited: it ran for about %s of %s; "
                      "'pevkit profile --wall' shows where",
                      text_of_duration(ran_ns).text, text_of_duration(outcome->elapsed_ns).text);
}

static struct pevkit_error *run(struct invocation *invocation)
{
    AUTO_FREE char *page_path = NULL;
    TRY(expand_path_pattern(page_pattern, &page_path));
    AUTO(recording_file) struct recording_file file = {0};
    TRY(recording_file_create(&file, sampling_output_pattern()));
    if (!file.final_path)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE,
                      "profile reads its recording back, so '%s' must be a file", file.path),
            "To use a pipe: pevkit record -o - -- COMMAND | pevkit report -i -");
    TRY(check_page_path(page_path, &file));
    struct pevkit_capture_options options = sampling_from_options(invocation);
    struct recording_outcome outcome;
    /* The report repeats the recording's notices. */
    TRY(record_target(invocation, &options, &file, false, &outcome));
    TRY(report(&file, page_path, options.wall, invocation->operands[0] ? stderr : stdout));
    if (format == PEVKIT_VIEW_TEXT)
        point_to_wall_time(&options, &outcome);
    return NULL;
}

static const struct option_group result_options = {
    "Result",
    OPTIONS(OPTION(0, "html", "FILE", store_text, &page_pattern,
                   "the page (default: pevkit.html), with %h, %p and %r as for -o"),
            OPTION(0, "format", "text|json", store_choice, &format, "how to print the report")),
};

const struct command profile_command = {
    .name = "profile",
    .summary = "record a program, print where its time went, and write a page",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description = "Does 'record', prints the report, and writes a page with a flame graph and a "
                   "timeline. The recording stays, for other views of it.\n"
                   "\n"
                   "    pevkit profile -- python3 script.py\n"
                   "    pevkit profile --wall -- ./server",
    .option_groups =
        OPTION_GROUPS(&target_options, &sampling_options, &capture_options, &result_options),
    .run = run,
};
