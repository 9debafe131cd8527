/* Running `pevkit watch` and reading its JSON. */
#pragma once

#include "support/shell.h"

#include <pevkit.h>

static inline void skip_without_watchpoints(void)
{
    AUTO(pevkit_error)
    struct pevkit_error *error = pevkit_watch_discover(&(struct pevkit_watch_hardware){0});
    if (error)
        skip_because("%s", pevkit_error_message(error));
}

#define WATCH_JSON "pevkit watch --format json -o result.json "

static inline json_t *watch_at(size_t index)
{
    json_t *result = parse_json(read_text_file("result.json"));
    return json_array_get(json_object_get(result, "watches"), index);
}

/* Runs it without privilege, and returns the first watch. */
static inline json_t *watch(const char *arguments)
{
    skip_without_watchpoints();
    struct shell_result run = shell_unprivileged("rm -f result.json; " WATCH_JSON "%s", arguments);
    if (run.status != 0)
        fail_msg("watch %s: status %d: %s", arguments, run.status, run.err);
    return watch_at(0);
}

static inline json_int_t number(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

static inline json_t *item(const json_t *object, const char *key, size_t index)
{
    json_t *found = json_array_get(json_object_get(object, key), index);
    assert_non_null(found);
    return found;
}

static inline size_t count_of(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static inline const char *string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* The hits at the line of the workload that has this tag. */
static inline json_int_t hits_at(const json_t *watched, const char *tag)
{
    const char *source = read_text_file(source_path("tests/watch/watched.c"));
    json_int_t line = 1;
    for (const char *end = strstr(source, format("line:%s ", tag)); source < end; source++)
        line += *source == '\n';
    for (size_t i = 0; i < count_of(watched, "sites"); i++)
        if (number(item(watched, "sites", i), "line") == line)
            return number(item(watched, "sites", i), "hits");
    return 0;
}
