/* Recording, as `record` and `profile` share it. */
#pragma once

#include "cli/command.h"
#include "cli/recording_file.h"
#include <pevkit.h>

extern const struct option_group sampling_options;
extern const struct option_group capture_options;
extern const struct option_group recording_options; /* only the -m and -o of those two */

/* The capture that those options describe. */
struct pevkit_capture_options sampling_from_options(const struct invocation *invocation);

/* Their -o. */
const char *sampling_output_pattern(void);

#define UNKNOWN_CPU_TIME UINT64_MAX

struct recording_outcome {
    struct pevkit_capture_totals totals;
    uint64_t elapsed_ns;
    uint64_t cpu_ns; /* of a command and the children that it waited for, or of processes */
};

/*
 * Records the invocation's target into the file, which it commits once the command has started,
 * and sets the exit status.
 */
MUST_USE struct pevkit_error *record_target(struct invocation *invocation,
                                            const struct pevkit_capture_options *options,
                                            struct recording_file *file, bool show_notices,
                                            struct recording_outcome *outcome);
