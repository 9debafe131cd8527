#include "cli/command.h"

/* clang-format off */
#define COMMANDS(X) \
    X(profile) \
    X(record) \
    X(stat) \
    X(compare) \
    X(list) \
    X(report) \
    X(script) \
    X(diff) \
    X(annotate) \
    X(top) \
    X(sched_record) \
    X(sched_latency) \
    X(sched_timehist) \
    X(attr) \
    X(watch) \
    X(doctor) \
    X(papi) \
    X(check) \
    X(help)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

const struct command *const all_commands[] = {COMMANDS(ADDRESS) NULL};
