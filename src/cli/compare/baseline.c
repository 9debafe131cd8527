#include "cli/compare/baseline.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/recording_file.h"
#include <sys/stat.h>

#define FORMAT_NAME "pevkit-baseline"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LARGEST_VALUE 1e100

enum {
    FORMAT_VERSION = 1,
    LARGEST_FILE = 128 << 20
};

static struct pevkit_error *read_metric(struct results *results, json_t *metric)
{
    const char *name;
    const char *unit;
    json_t *values;
    json_error_t problem;
    if (json_unpack_ex(metric, &problem, 0, "{ss ss so}", "name", &name, "unit", &unit, "values",
                       &values) != 0)
        return error_new(PEVKIT_ERROR_FORMAT, "a metric is damaged: %s", problem.text);
    struct contender *contender = &vector_last(&results->contenders);
    struct series *series;
    AUTO_FREE char *trimmed = strdup(name + strspn(name, " \t"));
    TRY_ALLOC(trimmed);
    for (size_t length = strlen(trimmed); length && strchr(" \t", trimmed[length - 1]);)
        trimmed[--length] = 0;
    TRY(results_series(results, contender, trimmed, unit, &series));
    if (series->values.count)
        return error_new(PEVKIT_ERROR_FORMAT, "'%s' is there twice", name);
    if (json_array_size(values) != contender->runs)
        return error_new(PEVKIT_ERROR_FORMAT, "'%s' has %zu values for %zu runs", name,
                         json_array_size(values), contender->runs);
    series->is_bound = json_is_true(json_object_get(metric, "is_bound"));
    series->is_user_only = json_is_true(json_object_get(metric, "user_only"));
    size_t index;
    json_t *value;
    json_array_foreach(values, index, value) {
        double amount = json_number_value(value);
        if (!json_is_number(value) || amount < 0 || amount > LARGEST_VALUE)
            return error_new(PEVKIT_ERROR_FORMAT, "value %zu of '%s' is not a number from 0 to %g",
                             index + 1, name, LARGEST_VALUE);
        TRY(vector_push(&series->values, amount));
    }
    return NULL;
}

static struct pevkit_error *read_command(struct results *results, json_t *command)
{
    const char *text;
    double runs;
    json_t *metrics;
    json_error_t problem;
    if (json_unpack_ex(command, &problem, 0, "{ss sF so}", "command", &text, "runs", &runs,
                       "metrics", &metrics) != 0)
        return error_new(PEVKIT_ERROR_FORMAT, "a command is damaged: %s", problem.text);
    if (runs < 1 || runs > MOST_RUNS || json_array_size(metrics) == 0)
        return error_new(PEVKIT_ERROR_FORMAT, "'%s' needs from 1 to %d runs, and a list of metrics",
                         text, MOST_RUNS);
    TRY(results_add_contender(results, text));
    vector_last(&results->contenders).runs = (size_t)runs;
    size_t index;
    json_t *metric;
    json_array_foreach(metrics, index, metric)
        TRY(read_metric(results, metric));
    return NULL;
}

static struct pevkit_error *read_document(const char *text, size_t size, struct results *results)
{
    if (text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff"))
        return error_new(PEVKIT_ERROR_FORMAT, "it is UTF-16, and JSON must be UTF-8");
    size_t skipped = text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t problem;
    json_auto_t *document = json_loadb(text + skipped, size - skipped,
                                       JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (!document)
        return error_new(PEVKIT_ERROR_FORMAT, "line %d is not JSON: %s", problem.line,
                         problem.text);
    if (!text_equal(json_string_value(json_object_get(document, "format")) ?: "", FORMAT_NAME))
        return error_new(PEVKIT_ERROR_FORMAT, "it was not written by `pevkit compare --save`");
    if (json_number_value(json_object_get(document, "version")) != FORMAT_VERSION)
        return error_new(PEVKIT_ERROR_FORMAT,
                         "its version is not %d, the one that this pevkit reads", FORMAT_VERSION);
    size_t index;
    json_t *command;
    json_array_foreach(json_object_get(document, "commands"), index, command)
        TRY(read_command(results, command));
    return results->contenders.count ? NULL
                                     : error_new(PEVKIT_ERROR_FORMAT, "it lists no commands");
}

struct pevkit_error *baseline_read(const char *path, struct results *results)
{
    AUTO(buffer) struct buffer contents = {0};
    TRY(file_read(path, LARGEST_FILE, &contents));
    const char *text = buffer_text(&contents);
    TRY(buffer_status(&contents));
    struct pevkit_error *error = read_document(text, contents.size, results);
    return error ? error_with_context(error, "cannot use the baseline '%s'", path) : NULL;
}

static struct pevkit_error *describe_series(const struct results *results, size_t metric,
                                            const struct series *series, json_t *metrics)
{
    json_auto_t *values = json_array();
    vector_for_each(value, &series->values)
        TRY(json_push(values, json_amount(*value)));
    return json_push(metrics,
                     json_pack("{so so so* so* sO}", "name",
                               json_text(results_metric_name(results, metric)), "unit",
                               json_text(results->units.items[metric]), "is_bound",
                               series->is_bound ? json_true() : NULL, "user_only",
                               series->is_user_only ? json_true() : NULL, "values", values));
}

static struct pevkit_error *create_file(struct recording_file *file, const char *path)
{
    if (!*path || text_equal(path, "-"))
        return error_new(PEVKIT_ERROR_USAGE, "--save needs a file's name");
    struct pevkit_error *error = recording_file_create(file, path);
    return error ? error_with_remedy(error, "Name another place with --save FILE.") : NULL;
}

struct pevkit_error *baseline_check_place(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return NULL; /* its reader would take the close for the end */
    AUTO(recording_file) struct recording_file file = {0};
    return create_file(&file, path);
}

struct pevkit_error *baseline_write(const char *path, const struct results *results)
{
    json_auto_t *commands = json_array();
    vector_for_each(contender, &results->contenders) {
        json_auto_t *metrics = json_array();
        for (size_t i = 0; i < results_metric_count(results); i++)
            if (contender_series(contender, i))
                TRY(describe_series(results, i, contender_series(contender, i), metrics));
        TRY(json_push(commands,
                      json_pack("{so sI sO}", "command", json_text(contender->text), "runs",
                                (json_int_t)contender->runs, "metrics", metrics)));
    }
    AUTO(recording_file) struct recording_file file = {0};
    TRY(create_file(&file, path));
    /* Unlike a recording, it holds nothing private. */
    mode_t mask = umask(0);
    umask(mask);
    if (file.temporary_path)
        fchmod(fileno(file.stream), 0666 & ~mask);
    TRY(json_print(file.stream, json_pack("{ss si sO}", "format", FORMAT_NAME, "version",
                                          FORMAT_VERSION, "commands", commands)));
    if (fflush(file.stream) != 0 || ferror(file.stream))
        return error_system(errno, "cannot write '%s'", path);
    return recording_file_commit(&file);
}
