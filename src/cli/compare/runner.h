/* Runs one compared command and takes its measurements. */
#pragma once

#include "cli/compare/command_line.h"
#include "cli/compare/gate.h"
#include "cli/compare/results.h"
#include "cli/compare/streams.h"
#include "cli/options.h"
#include <pevkit.h>

struct runner_options {
    struct text_list events;
    struct gates gates; /* their events are counted too */
    const char *prepare;
    bool show_output;
    bool ignore_failure;
};

struct runner {
    const struct runner_options *options;
    struct results *results;
    VECTOR(struct command_line) lines; /* by contender */
    struct command_line prepare;
    struct streams streams;
    int regions_fd;
    struct pevkit_set *set;
    bool has_its_events;
    int exit_status; /* of the command or signal that ended the comparison */
};

MUST_USE struct pevkit_error *runner_create(const struct runner_options *options,
                                            struct results *results, struct runner **runner);
void runner_destroy(struct runner *runner);
DEFINE_AUTO_POINTER(runner)

/* A command that fails is an error, and `streams.tail` then holds the end of its output. */
MUST_USE struct pevkit_error *runner_run(struct runner *runner, size_t contender);
