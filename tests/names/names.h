/* Recording a command, and looking at its stacks. */
#pragma once

#include "support/shell.h"

#define RECORD "pevkit record -e cpu-clock:u "
#define FOLDED "pevkit report --format folded --no-inline "

static inline const char *program_path(const char *name)
{
    return source_path(format("tests/names/programs/%s", name));
}

static inline const char *folded_stacks_of(const char *command)
{
    return shell_ok(RECORD "-- %s >output && " FOLDED, command).out;
}

static inline void skip_without_namespaces(void)
{
    if (shell("unshare --map-root-user --mount --pid --fork --mount-proc true").status != 0)
        skip_because("this user may not make namespaces");
}

static inline const char *in_container(const char *command)
{
    skip_without_namespaces();
    return format("sh %s %s", program_path("container.sh"), command);
}
