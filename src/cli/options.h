/* Options as tables. Each stores into a file-static variable, since a process runs one command. */
#pragma once

#include "base/vector.h"
#include <sys/types.h>

struct option_spec {
    char letter;            /* 0 if it has only the long name */
    const char *name;       /* NULL if it has only the letter */
    const char *value_name; /* NULL if it takes no value */
    const char *help;
    /* Stores the value. The caller adds the option's name to an error. */
    struct pevkit_error *(*store)(const struct option_spec *option, const char *value);
    void *destination;
    bool value_optional;        /* the value must then be attached: --name=VALUE */
    bool value_optional_at_end; /* it may be left out last, or before another option */
};

struct option_group {
    const char *title;
    const struct option_spec *options; /* ended by an entry without `store` */
};

#define OPTIONS(...) ((const struct option_spec[]){__VA_ARGS__, {0}})
#define OPTION(letter, name, value_name, store, destination, help)                                 \
    {                                                                                              \
        (letter), (name), (value_name), (help), (store), (destination), false, false               \
    }
#define FLAG(letter, name, destination, help)                                                      \
    OPTION(letter, name, NULL, store_flag, destination, help)
/* `events` is the struct text_list of the command's -e. */
#define FILTER_OPTION(events)                                                                      \
    OPTION(0, "filter", "FILTER", store_filter, events, "for the tracepoint of the last -e")

#define for_each_option(option, groups)                                                            \
    for (const struct option_group *const *group_ = (groups); group_ && *group_; group_++)         \
        for (const struct option_spec *(option) = (*group_)->options; (option)->store; (option)++)

struct text_list {
    VECTOR(const char *) list;
};

struct id_list {
    VECTOR(pid_t) list;
};

/* Each is followed by the type of its destination. */
#define DECLARE_STORE(name) struct pevkit_error *name(const struct option_spec *, const char *)
DECLARE_STORE(store_flag);         /* bool */
DECLARE_STORE(store_text);         /* const char * */
DECLARE_STORE(store_text_list);    /* struct text_list; the option may repeat */
DECLARE_STORE(store_filter);       /* struct text_list, to whose last events it applies */
DECLARE_STORE(store_id_list);      /* struct id_list, from "1,2"; the option may repeat */
DECLARE_STORE(store_number);       /* uint64_t */
DECLARE_STORE(store_positive);     /* uint64_t, not 0 */
DECLARE_STORE(store_seconds);      /* uint64_t nanoseconds, not 0; a bare number is seconds */
DECLARE_STORE(store_milliseconds); /* uint64_t nanoseconds; a bare number is milliseconds */
DECLARE_STORE(store_choice);       /* int: the value's place in a value_name such as "text|json" */

/*
 * Stores the options among `arguments` and gives the operands. With `among_operands`, these keep
 * any "--" between them. An option is never abbreviated, since perf may have one of that name.
 */
MUST_USE struct pevkit_error *options_parse(const struct option_group *const *groups,
                                            bool among_operands, char **arguments, char ***operands,
                                            bool *help_wanted);
