/* Reading the folded stacks of a report. */
#pragma once

#include "support/shell.h"

#define THEN_FOLD_WALL "; pevkit report --weight wall --format folded --no-inline"

/* The sum over the lines that start with `thread`, hold `part`, and whose stacks end in `end`. */
static inline double folded_sum(const char *folded, const char *thread, const char *part,
                                const char *end)
{
    double sum = 0;
    char *rest = format("%s", folded);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *count = strrchr(line, ' ');
        if (!count || !strchr(line, ';'))
            continue;
        *count = 0;
        if (text_starts_with(line, thread) && strstr(line, part) && text_ends_with(line, end))
            sum += strtod(count + 1, NULL);
    }
    return sum;
}

#define assert_near(value, expected, margin)                                                       \
    do {                                                                                           \
        double value_ = (value), expected_ = (expected);                                           \
        if (value_ < expected_ - (margin) || value_ > expected_ + (margin))                        \
            fail_msg("%s is %.0f, not %.0f", #value, value_, expected_);                           \
    } while (0)

/* Of two naps of 100 ms. The timer runs on while a thread is held up on its way to sleep. */
#define LEAST_NAPPED_US 120000

/* Microseconds. */
struct thread_figures {
    int tid;
    double life, running, runnable, blocked;
    double start_delay; /* at some moment of which the thread came to be */
};

/* What a thread of `waiter` said of itself. */
static inline struct thread_figures own_figures(const char *output, const char *name)
{
    char *rest = strstr(output, format("%s ", name));
    assert_non_null(rest);
    struct thread_figures own = {.tid = (int)strtol(rest + strlen(name), &rest, 10)};
    own.life = strtod(rest, &rest) / 1000;
    own.running = strtod(rest, &rest) / 1000;
    own.runnable = strtod(rest, &rest) / 1000;
    own.start_delay = strtod(rest, &rest) / 1000;
    return own;
}

static inline struct thread_figures reported_figures(int tid)
{
    const char *folded =
        shell_ok("pevkit report --weight wall --format folded --no-inline --tid %d", tid).out;
    struct thread_figures reported = {.life = folded_sum(folded, "", "", ""),
                                      .runnable = folded_sum(folded, "", "", "[runnable]"),
                                      .blocked = folded_sum(folded, "", "", "[blocked]")};
    reported.running = reported.life - reported.runnable - reported.blocked;
    return reported;
}
