/* The lines of `sched timehist`. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"
#include "cli/output.h"
#include <pevkit/sched.h>

struct sched_history {
    const char *output_path;
    struct output output;
    bool json;
    bool everyone; /* and not only the target's threads */
    struct id_list pids;
    struct id_list tids;
    uint64_t count; /* printed so far */
    struct buffer line;
};

/* Opens the output unless it is open: late, so that a bad recording leaves an old file be. */
MUST_USE struct pevkit_error *sched_history_open(struct sched_history *history);

/* A visit_run for pevkit_sched_read(). The first also prints the heading, or starts the JSON. */
struct pevkit_error *sched_history_print(void *context, const struct pevkit_sched_run *run);
