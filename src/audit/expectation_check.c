/* Comparing what was opened with what was expected, in both directions. */
#include "audit/opened_groups.h"
#include "base/text.h"
#include <inttypes.h>

enum {
    MOST_REASONS = 20
};

struct comparison {
    const struct pevkit_expectation *expectation;
    struct opened_groups opened;
    struct buffer reasons;
    size_t reason_count;
    struct hash_map reported; /* originals, so that per-CPU copies are reported once */
};

static void comparison_deinit(struct comparison *comparison)
{
    vector_deinit(&comparison->opened.list);
    buffer_deinit(&comparison->reasons);
    hash_map_deinit(&comparison->reported);
}

DEFINE_AUTO_VALUE(comparison)

static bool is_optional(const struct expected_event *event)
{
    return event->optional.count == 1 && event->optional.numbers[0] == 1;
}

static bool fields_match(const struct expected_event *expected, const struct opened_event *opened)
{
    for (size_t key = 0; key < MOST_KEYS; key++)
        if (!choices_allow(&expected->values[key], opened->values[key]))
            return false;
    return true;
}

/* Another event is farther off than the same event with several other settings. */
static size_t distance(const struct expected_event *expected, const struct opened_event *opened)
{
    enum {
        OTHER_EVENT = 3
    };
    size_t sum = 0;
    const char *name;
    uint64_t value;
    for (size_t key = 0; (name = expectation_key(&opened->open->call, key, &value)); key++)
        if (!choices_allow(&expected->values[key], value))
            sum += text_equal(name, "type") || text_equal(name, "config") ? OTHER_EVENT : 1;
    return sum;
}

static void append_differences(struct buffer *text, const struct expected_event *expected,
                               const struct opened_event *opened)
{
    const char *name;
    uint64_t value;
    for (size_t key = 0; (name = expectation_key(&opened->open->call, key, &value)); key++)
        if (!choices_allow(&expected->values[key], value))
            buffer_append_format(text,
                                 key == KEY_CPU ? "  %s: expected %s, got %" PRId64 "\n"
                                                : "  %s: expected %s, got %" PRIu64 "\n",
                                 name, expected->values[key].text, value);
}

/* A name must not add lines of its own. */
static void append_around(struct buffer *text, const char *before, const char *name,
                          const char *after)
{
    buffer_append_text(text, before);
    text_append_escaped(text, name);
    buffer_append_text(text, after);
}

static bool has_room(struct comparison *comparison)
{
    return ++comparison->reason_count <= MOST_REASONS;
}

static bool is_first_report(struct comparison *comparison, const struct opened_event *opened)
{
    uintptr_t original = (uintptr_t)opened->open->original;
    if (hash_map_find(&comparison->reported, original))
        return false;
    comparison->reasons.failed |= error_discard(hash_map_put(&comparison->reported, original, 1));
    return has_room(comparison);
}

static void check_expected(struct comparison *comparison, const struct expected_event *expected)
{
    vector_for_each(opened, &comparison->opened.list)
        if (fields_match(expected, opened))
            return;
    if (is_optional(expected) || !has_room(comparison))
        return;
    const struct opened_event *nearest = NULL;
    vector_for_each(opened, &comparison->opened.list)
        if (!nearest || distance(expected, opened) < distance(expected, nearest))
            nearest = opened;
    append_around(&comparison->reasons, "[", expected->name, "] was not opened");
    if (!nearest) {
        buffer_append_text(&comparison->reasons, ", nor was any other event\n");
        return;
    }
    append_around(&comparison->reasons, "; the nearest event is ", nearest->open->name, "\n");
    append_differences(&comparison->reasons, expected, nearest);
    comparison->reasons.failed |=
        error_discard(hash_map_put(&comparison->reported, (uintptr_t)nearest->open->original, 1));
}

static void check_opened(struct comparison *comparison, const struct opened_event *opened)
{
    vector_for_each(expected, &comparison->expectation->events)
        if (fields_match(*expected, opened))
            return;
    if (!is_first_report(comparison, opened))
        return;
    const struct expected_event *nearest = NULL;
    vector_for_each(expected, &comparison->expectation->events)
        if (!nearest || distance(*expected, opened) < distance(nearest, opened))
            nearest = *expected;
    append_around(&comparison->reasons, "", opened->open->name, " was opened but not expected");
    if (!nearest) {
        buffer_append_text(&comparison->reasons, "\n");
        return;
    }
    append_around(&comparison->reasons, "; the nearest section is [", nearest->name, "]\n");
    append_differences(&comparison->reasons, nearest, opened);
}

/* Whether the event matches one of `leader`'s members, or a section that fits any group. */
static bool is_allowed_in(const struct pevkit_expectation *expectation,
                          const struct expected_event *leader, const struct opened_event *opened)
{
    vector_for_each(slot, &expectation->events)
        if (((*slot)->fits_any_group || (leader && (*slot)->leader == leader)) &&
            fields_match(*slot, opened))
            return true;
    return false;
}

static bool has_member(const struct opened_event *leader, const struct expected_event *member)
{
    for (size_t i = 1; i < leader->group_size; i++)
        if (fields_match(member, &leader[i]))
            return true;
    return false;
}

static bool groups_match(const struct pevkit_expectation *expectation,
                         const struct expected_event *expected, const struct opened_event *opened)
{
    if (expected->leader || !opened->group_size || !fields_match(expected, opened))
        return false;
    for (size_t i = 1; i < opened->group_size; i++)
        if (!is_allowed_in(expectation, expected, &opened[i]))
            return false;
    vector_for_each(member, &expectation->events)
        if ((*member)->leader == expected && !is_optional(*member) && !has_member(opened, *member))
            return false;
    return true;
}

static void check_expected_group(struct comparison *comparison, const struct expected_event *leader)
{
    vector_for_each(opened, &comparison->opened.list)
        if (groups_match(comparison->expectation, leader, opened))
            return;
    bool is_required = !is_optional(leader);
    vector_for_each(member, &comparison->expectation->events)
        is_required |= (*member)->leader == leader && !is_optional(*member);
    if (!is_required || !has_room(comparison))
        return;
    append_around(&comparison->reasons, "the group {[", leader->name, "]");
    vector_for_each(member, &comparison->expectation->events)
        if ((*member)->leader == leader)
            append_around(&comparison->reasons, ",[", (*member)->name, "]");
    buffer_append_text(&comparison->reasons, "} was not opened as such\n");
}

static void check_opened_group(struct comparison *comparison, const struct opened_event *leader)
{
    vector_for_each(expected, &comparison->expectation->events)
        if (groups_match(comparison->expectation, *expected, leader))
            return;
    if (!is_first_report(comparison, leader))
        return;
    for (size_t i = 0; i < leader->group_size; i++)
        append_around(&comparison->reasons, i ? "," : "the group {", leader[i].open->name, "");
    buffer_append_text(&comparison->reasons, "} was opened but not expected as such\n");
}

static void compare(struct comparison *comparison)
{
    vector_for_each(expected, &comparison->expectation->events)
        check_expected(comparison, *expected);
    vector_for_each(opened, &comparison->opened.list)
        check_opened(comparison, opened);
    /* Groups would only repeat the faults of their events. */
    if (comparison->reason_count)
        return;
    vector_for_each(expected, &comparison->expectation->events)
        if (!(*expected)->leader && !(*expected)->fits_any_group)
            check_expected_group(comparison, *expected);
    vector_for_each(opened, &comparison->opened.list)
        if (opened->group_size)
            check_opened_group(comparison, opened);
}

/* The last refusal is the likeliest cause of a command's failure. */
static void append_last_refusal(struct buffer *text, const struct pevkit_audit *audit)
{
    for (size_t i = audit->log.list.count; i-- > 0;) {
        const struct pevkit_audited_open *open = pevkit_audit_get(audit, i);
        if (open->result != PEVKIT_OPEN_REFUSED || !open->name || !open->explanation)
            continue;
        append_around(text, "its last refused open was ", open->name, ": ");
        append_around(text, "", pevkit_explanation_get(open->explanation, 0)->cause, "\n");
        return;
    }
}

struct pevkit_error *pevkit_expectation_check(const struct pevkit_expectation *expectation,
                                              const struct pevkit_audit *audit,
                                              enum pevkit_verdict *verdict, char **reasons)
{
    TRY(audit_check_comparable(audit));
    AUTO(comparison) struct comparison comparison = {.expectation = expectation};
    *verdict = PEVKIT_VERDICT_UNJUDGED;
    if (!choices_allow(&expectation->exit_status, (uint64_t)audit->exit_status)) {
        buffer_append_format(&comparison.reasons, "the command's exit status was %d, not %s\n",
                             audit->exit_status, expectation->exit_status.text);
        append_last_refusal(&comparison.reasons, audit);
    } else if (audit->log.gap) {
        append_around(&comparison.reasons, "", audit->log.gap, "\n");
    } else {
        TRY(opened_groups_collect(audit, true, &comparison.opened));
        compare(&comparison);
        *verdict = comparison.reason_count ? PEVKIT_VERDICT_FAILS : PEVKIT_VERDICT_HOLDS;
    }
    if (comparison.reason_count > MOST_REASONS)
        buffer_append_format(&comparison.reasons, "and %zu more\n",
                             comparison.reason_count - MOST_REASONS);
    TRY(buffer_status(&comparison.reasons));
    TRY_ALLOC(*reasons = strdup(buffer_text(&comparison.reasons)));
    return NULL;
}
