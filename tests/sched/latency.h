/* Reading `sched latency --format json`. */
#pragma once

#include "base/clock.h"
#include "support/shell.h"

static inline int64_t number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_integer(value))
        fail_msg("'%s' is not a number", key);
    return json_integer_value(value);
}

static inline bool has_name(const json_t *thread, const char *name)
{
    return text_equal(json_string_value(json_object_get(thread, "name")) ?: "", name);
}

static inline const json_t *read_latency(void)
{
    return parse_json(shell_ok("pevkit sched latency --format json").out);
}

/* The one thread of the target with this name, or NULL. */
static inline const json_t *find_target(const json_t *result, const char *name)
{
    const json_t *found = NULL;
    size_t i;
    const json_t *thread;
    json_array_foreach(json_object_get(result, "threads"), i, thread) {
        if (!has_name(thread, name) || !json_is_true(json_object_get(thread, "target")))
            continue;
        assert_null(found);
        found = thread;
    }
    return found;
}

static inline const json_t *target_named(const json_t *result, const char *name)
{
    const json_t *thread = find_target(result, name);
    if (!thread)
        fail_msg("the target has no thread '%s'", name);
    return thread;
}

static inline int64_t lifetime(const json_t *thread)
{
    return number(thread, "running_ns") + number(thread, "runnable_ns") +
           number(thread, "blocked_ns") + number(thread, "unknown_ns");
}
