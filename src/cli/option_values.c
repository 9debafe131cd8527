/* The store functions of cli/options.h. */
#include "base/clock.h"
#include "base/number.h"
#include "base/string_table.h"
#include "base/text.h"
#include "cli/options.h"
#include <strings.h>

static struct pevkit_error *not_a(const char *value, const char *expected)
{
    return error_new(PEVKIT_ERROR_USAGE, "'%s' is not %s", value, expected);
}

struct pevkit_error *store_flag(const struct option_spec *option, const char *value)
{
    (void)value;
    *(bool *)option->destination = true;
    return NULL;
}

struct pevkit_error *store_text(const struct option_spec *option, const char *value)
{
    *(const char **)option->destination = value;
    return NULL;
}

struct pevkit_error *store_text_list(const struct option_spec *option, const char *value)
{
    struct text_list *texts = option->destination;
    return vector_push(&texts->list, value);
}

struct pevkit_error *store_filter(const struct option_spec *option, const char *value)
{
    static struct string_table filtered_events;
    struct text_list *events = option->destination;
    if (events->list.count == 0)
        return error_new(PEVKIT_ERROR_USAGE, "it must follow the -e of a tracepoint");
    AUTO_FREE char *filtered = text_format("%s(%s)", vector_last(&events->list), value);
    TRY_ALLOC(filtered);
    return string_table_keep(&filtered_events, filtered, &vector_last(&events->list));
}

struct pevkit_error *store_id_list(const struct option_spec *option, const char *value)
{
    struct id_list *ids = option->destination;
    size_t earlier = ids->list.count;
    AUTO_FREE char *copy = strdup(value);
    TRY_ALLOC(copy);
    /* White space separates too, as in "$(pidof NAME)". */
    char *rest = copy;
    for (const char *word; (word = strtok_r(rest, ", \t\r\n", &rest));) {
        uint64_t id;
        if (!number_parse(word, &id) || id == 0 || id > INT32_MAX)
            return not_a(word, "a process or thread id");
        TRY(vector_push(&ids->list, (pid_t)id));
    }
    return ids->list.count > earlier ? NULL : not_a(value, "a process or thread id");
}

struct pevkit_error *store_number(const struct option_spec *option, const char *value)
{
    return number_parse(value, option->destination) ? NULL : not_a(value, "a whole number");
}

struct pevkit_error *store_positive(const struct option_spec *option, const char *value)
{
    uint64_t *number = option->destination;
    return number_parse(value, number) && *number ? NULL : not_a(value, "a whole number above 0");
}

struct pevkit_error *store_seconds(const struct option_spec *option, const char *value)
{
    uint64_t *nanoseconds = option->destination;
    if (number_parse_duration(value, NS_PER_SECOND, nanoseconds) && *nanoseconds)
        return NULL;
    return not_a(value, "a length of time, such as 10, 1.5s, 200ms or 5m");
}

struct pevkit_error *store_milliseconds(const struct option_spec *option, const char *value)
{
    if (number_parse_duration(value, NS_PER_MS, option->destination))
        return NULL;
    return not_a(value, "a length of time, such as 500 (milliseconds) or 2s");
}

struct pevkit_error *store_choice(const struct option_spec *option, const char *value)
{
    const char *choice = option->value_name;
    for (int place = 0; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncasecmp(choice, value, length) == 0) {
            *(int *)option->destination = place;
            return NULL;
        }
        choice += length + (choice[length] == '|');
    }
    return error_new(PEVKIT_ERROR_USAGE, "'%s' is not one of %s", value, option->value_name);
}
