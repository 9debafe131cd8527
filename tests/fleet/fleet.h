/* What the tests of many recordings share. */
#pragma once

#include "support/shell.h"

/* Each page that `touch_pages` touches is then one sample. */
#define RECORD_FAULTS "pevkit record -q -e page-faults:u -c 1 --call-graph dwarf,512"

/* Followed by a quoted script, whose screen it prints. */
#define ON_A_TERMINAL                                                                              \
    "TERM=xterm NO_COLOR= python3 -Sc 'import pty, sys; pty.spawn([\"sh\", \"-c\", "               \
    "sys.argv[1]])' "

/* The sum of the counts on those lines of a report's folded stacks that hold the text. */
static inline long folded_sum(const char *arguments, const char *text)
{
    return strtol(shell_ok("pevkit report --format folded %s > sum.txt && "
                           "grep -F -- '%s' sum.txt | awk '{ n += $NF } END { print n + 0 }'",
                           arguments, text)
                      .out,
                  NULL, 10);
}
