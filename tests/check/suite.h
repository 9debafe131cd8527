/* Running `pevkit check` from a test. */
#pragma once

#include "support/shell.h"

static inline const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    assert_non_null(text);
    return text;
}

static inline json_t *checks_of(struct shell_result result)
{
    if (result.status > 1)
        fail_msg("status %d: %s", result.status, result.err);
    return json_object_get(parse_json(result.out), "checks");
}

/* For a scenario that the suite holds. Skips the test if every selected check was skipped. */
static inline void assert_checks_pass(const char *patterns)
{
    json_t *checks = checks_of(shell("pevkit check --timeout 250 --format json %s", patterns));
    size_t index;
    json_t *check;
    bool passed = false;
    json_array_foreach(checks, index, check) {
        if (text_equal(member_text(check, "status"), "fail"))
            fail_msg("%s: %s", member_text(check, "id"), member_text(check, "detail"));
        passed |= text_equal(member_text(check, "status"), "pass");
    }
    if (!passed)
        skip_because("%s", member_text(json_array_get(checks, 0), "detail"));
}
