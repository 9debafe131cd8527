/* The options that `report` and `script` share. */
#include "base/string_table.h"
#include "base/text.h"
#include "cli/read_progress.h"
#include "cli/report.h"
#include <sys/stat.h>

static struct id_list pids;
static struct id_list tids;
static struct text_list thread_names;
static struct text_list modules;
static struct text_list functions;
static struct string_table names;
static const char *time_ranges;
static const char *symfs;
static bool no_inline;

static struct pevkit_error *add_name(const struct option_spec *option, const char *name)
{
    TRY(string_table_keep(&names, name, &name));
    return store_text_list(option, name);
}

/* Names may themselves hold commas and spaces, so each reading is kept. */
static struct pevkit_error *store_names(const struct option_spec *option, const char *value)
{
    if (text_starts_with(value, "file://"))
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "pevkit reads no file:// lists"),
                                 "Give the names themselves, as with \"$(paste -sd, FILE)\".");
    TRY(add_name(option, value));
    AUTO_FREE char *copy = strdup(value);
    TRY_ALLOC(copy);
    char *rest = copy;
    for (const char *word; (word = strtok_r(rest, ",", &rest));)
        TRY(add_name(option, word + strspn(word, " ")));
    return NULL;
}

static struct pevkit_error *store_inline(const struct option_spec *option, const char *value)
{
    (void)value;
    no_inline = text_starts_with(option->name, "no-");
    return NULL;
}

const struct option_group sample_option_group = {
    "samples",
    OPTIONS(OPTION(0, "pid", "PID,...", store_id_list, &pids, "only these processes"),
            OPTION(0, "tid", "TID,...", store_id_list, &tids, "only these threads"),
            OPTION('c', "comms", "NAME,...", store_names, &thread_names,
                   "only threads with these names"),
            OPTION('d', "dsos", "MODULE,...", store_names, &modules,
                   "only samples taken in these modules"),
            OPTION('S', "symbols", "NAME,...", store_names, &functions,
                   "only samples taken in these functions"),
            OPTION(0, "time", "RANGE", store_text, &time_ranges,
                   "only this time: START,STOP in the recording's seconds, 0%-10%, or 10%/2 for "
                   "the second tenth"),
            OPTION(0, "symfs", "FOLDER", store_text, &symfs,
                   "look for modules below this folder first"),
            OPTION(0, "inline", NULL, store_inline, NULL, "show inlined frames (the default)"),
            OPTION(0, "no-inline", NULL, store_inline, NULL, "leave out inlined frames")),
};

struct pevkit_sample_options sample_options_given(void)
{
    return (struct pevkit_sample_options){
        .size = sizeof(struct pevkit_sample_options),
        .pids = pids.list.items,
        .pid_count = pids.list.count,
        .tids = tids.list.items,
        .tid_count = tids.list.count,
        .thread_names = thread_names.list.items,
        .thread_name_count = thread_names.list.count,
        .modules = modules.list.items,
        .module_count = modules.list.count,
        .functions = functions.list.items,
        .function_count = functions.list.count,
        .time = time_ranges,
        .symfs = symfs,
        .no_inline = no_inline,
        .progress = read_progress_add,
    };
}

struct pevkit_error *report_check_output(const char *input, const char *output)
{
    struct stat from;
    struct stat to;
    if (!output || text_equal(output, "-") || stat(output, &to) != 0 || !S_ISREG(to.st_mode) ||
        (text_equal(input, "-") ? fstat(STDIN_FILENO, &from) : stat(input, &from)) != 0 ||
        from.st_dev != to.st_dev || from.st_ino != to.st_ino)
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_USAGE, "writing to '%s' would destroy the recording", output),
        "-i names the recording, and -o the result.");
}
