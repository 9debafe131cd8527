#include "base/text.h"
#include "cli/attr.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/target.h"
#include <dirent.h>
#include <sys/stat.h>

/* A verdict, or that the file is for other machines. */
enum {
    SKIPPED = PEVKIT_VERDICT_UNJUDGED + 1,
    OUTCOME_COUNT
};

static const char *const outcome_names[OUTCOME_COUNT] = {[PEVKIT_VERDICT_HOLDS] = "pass",
                                                         [PEVKIT_VERDICT_FAILS] = "fail",
                                                         [PEVKIT_VERDICT_UNJUDGED] = "unjudged",
                                                         [SKIPPED] = "skip"};

static const char *dump_folder;
static const char *expect_path;
static const char *emit_path;
static const char *tool;

DEFINE_AUTO_POINTER(pevkit_audit)
DEFINE_AUTO_POINTER(pevkit_expectation)

struct report {
    struct output output;
    json_t *document;
    size_t outcome_counts[OUTCOME_COUNT];
    struct pevkit_command_end end; /* of the latest command */
};

static void report_deinit(struct report *report)
{
    output_deinit(&report->output);
    json_decref(report->document);
}

DEFINE_AUTO_VALUE(report)

static struct pevkit_error *run_audit(struct report *report, char *const *command,
                                      struct pevkit_audit **audit)
{
    struct pevkit_audit_options options = {
        .size = sizeof options,
        .command = command,
        .stdout_to_stderr = report->output.stream == stdout,
        .find_probes = dump_folder || expect_path || emit_path,
    };
    TRY(pevkit_audit_create(&options, audit));
    signals_pass_to(pevkit_audit_session(*audit));
    struct pevkit_error *error = pevkit_audit_run(*audit, &report->end);
    signals_restore();
    return error;
}

/* Gives the JSON object of the file, which is the report's. */
static struct pevkit_error *add_outcome(struct report *report, const char *path, size_t outcome,
                                        const char *reasons, json_t **entry)
{
    report->outcome_counts[outcome]++;
    *entry = json_pack("{so ss so}", "file", json_text(path), "status", outcome_names[outcome],
                       "detail", json_text(reasons));
    TRY(json_push(json_object_get(report->document, "expectations"), *entry));
    if (result_choice.is_json)
        return NULL;
    FILE *out = report->output.stream;
    fprintf(out, "%-8s ", outcome_names[outcome]);
    text_print(out, path);
    fputc('\n', out);
    for (size_t length; *reasons; reasons += length + (reasons[length] == '\n')) {
        length = strcspn(reasons, "\n");
        fprintf(out, "%9s%.*s\n", "", (int)length, reasons);
    }
    fflush(out);
    return NULL;
}

static struct pevkit_error *skip(struct report *report, const char *path)
{
    json_t *entry;
    return add_outcome(report, path, SKIPPED, "its arch leaves out this machine\n", &entry);
}

static struct pevkit_error *judge(struct report *report, const char *path,
                                  const struct pevkit_expectation *expectation,
                                  const struct pevkit_audit *audit)
{
    enum pevkit_verdict verdict;
    AUTO_FREE char *reasons = NULL;
    TRY(pevkit_expectation_check(expectation, audit, &verdict, &reasons));
    json_t *entry;
    TRY(add_outcome(report, path, verdict, reasons, &entry));
    return tool && result_choice.is_json ? attr_add_opens(entry, audit) : NULL;
}

static struct pevkit_error *load(const char *path, struct pevkit_expectation **expectation)
{
    TRY(pevkit_expectation_create(path, expectation));
    message_print_notices(pevkit_expectation_notices(*expectation), 0);
    return NULL;
}

static struct pevkit_error *check_tool(struct report *report, const char *path)
{
    AUTO(pevkit_expectation) struct pevkit_expectation *expectation = NULL;
    TRY(load(path, &expectation));
    if (!pevkit_expectation_applies(expectation))
        return skip(report, path);
    char *const *command;
    TRY(pevkit_expectation_command(expectation, tool, &command));
    AUTO(pevkit_audit) struct pevkit_audit *audit = NULL;
    TRY(run_audit(report, command, &audit));
    if (report->outcome_counts[SKIPPED] ==
        json_array_size(json_object_get(report->document, "expectations")))
        message_print_notices(pevkit_audit_notices(audit), 0);
    return judge(report, path, expectation, audit);
}

static int is_test_file(const struct dirent *entry)
{
    return text_starts_with(entry->d_name, "test") && !text_ends_with(entry->d_name, "~") &&
           entry->d_type != DT_DIR;
}

static struct pevkit_error *check_tool_on_all(struct report *report)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(expect_path, &entries, is_test_file, versionsort);
    if (count < 0)
        return errno == ENOTDIR ? check_tool(report, expect_path)
                                : error_system(errno, "cannot open '%s'", expect_path);
    if (count == 0)
        return error_new(PEVKIT_ERROR_NOT_FOUND,
                         "no file in '%s' has a name that starts with 'test'", expect_path);
    struct pevkit_error *error = NULL;
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = text_format(
            "%s%s%s", expect_path, text_ends_with(expect_path, "/") ? "" : "/", entry->d_name);
        if (!error && !interruptible_session_signal())
            error = path ? check_tool(report, path) : error_no_memory();
    }
    const size_t *counts = report->outcome_counts;
    if (!error && !result_choice.is_json)
        fprintf(report->output.stream, "%zu passed, %zu failed, %zu not judged, %zu skipped\n",
                counts[PEVKIT_VERDICT_HOLDS], counts[PEVKIT_VERDICT_FAILS],
                counts[PEVKIT_VERDICT_UNJUDGED], counts[SKIPPED]);
    return error;
}

static struct pevkit_error *emit_expectation(const struct pevkit_audit *audit)
{
    AUTO_FREE char *text = NULL;
    TRY(pevkit_audit_expectation_text(audit, &text));
    AUTO(output) struct output file = {0};
    TRY(output_open(&file, emit_path, stdout));
    fputs(text, file.stream);
    return output_finish(&file);
}

/* Finds out before the command has run for nothing. */
static struct pevkit_error *prepare_dump(void)
{
    AUTO_FREE char *inside = text_format("%s/.", dump_folder);
    TRY_ALLOC(inside);
    if ((mkdir(dump_folder, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0)
        return error_system(errno, "cannot dump into '%s'", dump_folder);
    return NULL;
}

static struct pevkit_error *audit_command(struct report *report, char *const *command)
{
    AUTO(pevkit_expectation) struct pevkit_expectation *expectation = NULL;
    if (expect_path)
        TRY(load(expect_path, &expectation));
    if (expectation && !pevkit_expectation_applies(expectation))
        return skip(report, expect_path);
    if (dump_folder)
        TRY(prepare_dump());
    AUTO(pevkit_audit) struct pevkit_audit *audit = NULL;
    TRY(run_audit(report, command, &audit));
    TRY_ALLOC(json_object_set_new(report->document, "exit_status",
                                  json_integer(report->end.exit_status)) == 0);
    TRY(result_choice.is_json ? attr_add_opens(report->document, audit)
                              : attr_print_opens(report->output.stream, audit));
    /* Notices would spoil JSON that shares their stream. */
    const struct pevkit_notice *notice;
    for (size_t i = 0; (notice = pevkit_notices_get(pevkit_audit_notices(audit), i)); i++)
        TRY(json_push(json_object_get(report->document, "notices"), json_text(notice->text)));
    if (!result_choice.is_json || report->output.stream != stderr)
        message_print_notices(pevkit_audit_notices(audit), 0);
    if (dump_folder)
        TRY(pevkit_audit_dump(audit, dump_folder));
    if (expectation)
        TRY(judge(report, expect_path, expectation, audit));
    return emit_path ? emit_expectation(audit) : NULL;
}

static struct pevkit_error *check_usage(bool has_command)
{
    struct stat status;
    if (tool && !expect_path)
        return error_new(PEVKIT_ERROR_USAGE, "--tool needs --expect FILE_OR_DIR");
    if (tool && (has_command || dump_folder || emit_path))
        return error_new(PEVKIT_ERROR_USAGE, "--tool runs the files' own commands, so it takes no "
                                             "command, --dump or --emit-expect");
    if (!tool && expect_path && stat(expect_path, &status) == 0 && S_ISDIR(status.st_mode))
        return error_new(PEVKIT_ERROR_USAGE, "a folder of expectations needs --tool PATH");
    if (!tool && !has_command)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is nothing to audit"),
                                 "Give a command after --, or --expect FILE_OR_DIR --tool PATH.");
    return NULL;
}

static int exit_status_of(const struct report *report)
{
    const size_t *counts = report->outcome_counts;
    if (!expect_path)
        return report->end.exit_status;
    if (counts[PEVKIT_VERDICT_FAILS])
        return 1;
    return counts[PEVKIT_VERDICT_UNJUDGED] || !counts[PEVKIT_VERDICT_HOLDS] ? EXIT_OWN_FAILURE : 0;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    TRY(check_usage(invocation->operands[0]));
    /* The report is many small writes. */
    static char line_buffer[BUFSIZ];
    setvbuf(stderr, line_buffer, _IOLBF, sizeof line_buffer);
    AUTO(report)
    struct report report = {.document = json_pack("{s[] s[]}", "expectations", "notices")};
    TRY_ALLOC(report.document);
    TRY(output_open(&report.output, result_choice.path, tool ? stdout : stderr));
    TRY(tool ? check_tool_on_all(&report) : audit_command(&report, invocation->operands));
    if (result_choice.is_json)
        TRY(json_print(report.output.stream, TAKE(report.document)));
    invocation->exit_status = exit_status_of(&report);
    return output_finish(&report.output);
}

static const struct option_group attr_options = {
    "Options",
    OPTIONS(RESULT_OPTIONS,
            OPTION(0, "dump", "DIR", store_text, &dump_folder,
                   "write a file for each opened event, in perf's test format"),
            OPTION(0, "expect", "FILE", store_text, &expect_path,
                   "check the opened events against FILE; with --tool, it may be a folder"),
            OPTION(0, "tool", "PATH", store_text, &tool,
                   "run each file's [config] command with this program"),
            OPTION(0, "emit-expect", "FILE", store_text, &emit_path,
                   "write an expectation file that this run meets")),
};

const struct command attr_command = {
    .name = "attr",
    .summary = "show, explain and verify the events that a program opens",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description =
        "Runs a command and shows every perf_event_open that it and its children make, "
        "with the cause of each refusal and a warning for each attr that will mislead.\n\n"
        "With --expect the exit status is 0 if the expectation holds, 1 if it does not, "
        "and 125 if it cannot be judged.",
    .option_groups = OPTION_GROUPS(&attr_options),
    .run = run,
};
