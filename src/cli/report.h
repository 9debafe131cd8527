/* What `report` shares with `script` and `profile`. */
#pragma once

#include "cli/options.h"
#include <pevkit/profile.h>

#define DEFAULT_RECORDING "perf.data"

/* Prints the default text report of a recording, as `pevkit report -i PATH` does. */
MUST_USE struct pevkit_error *report_print_default(const char *path, FILE *out);

/* The options that choose samples and say how to name their frames. */
extern const struct option_group sample_option_group;
struct pevkit_sample_options sample_options_given(void);

/* Refuses to write a result over the recording that it is made from. `output` may be NULL. */
MUST_USE struct pevkit_error *report_check_output(const char *input, const char *output);
