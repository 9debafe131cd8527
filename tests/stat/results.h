/* Reading the result of `stat --format json`. */
#pragma once

#include "support/shell.h"

#define STAT_JSON "pevkit stat --format json "

static inline json_t *event_at(const json_t *result, size_t index)
{
    json_t *event = json_array_get(json_object_get(result, "events"), index);
    assert_non_null(event);
    return event;
}

static inline double number_in(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        fail_msg("no number '%s' in %s", key, (char *)until_test_ends(json_dumps(object, 0), free));
    return json_number_value(json_object_get(object, key));
}

static inline const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static inline uint64_t value_at(const json_t *result, size_t index)
{
    return (uint64_t)number_in(event_at(result, index), "value");
}

/* The document of a run that succeeded beside a command. */
static inline json_t *result_of(struct shell_result run)
{
    if (run.status != 0)
        fail_msg("status %d: %s", run.status, run.err);
    return parse_json(run.err);
}
