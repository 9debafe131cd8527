/* What `report` shares with `script` and `profile`. */
#pragma once

#include "cli/options.h"
#include <pevkit/view.h>

#define DEFAULT_RECORDING "perf.data"

DEFINE_AUTO_POINTER(pevkit_profile)

DECLARE_STORE(store_percent_limit); /* struct pevkit_view_options */

/* Sets a view's colour and width. */
void report_suit_stream(struct pevkit_view_options *options, FILE *out);

/* Writes a view to suit the stream, and then prints the profile's notices. */
MUST_USE struct pevkit_error *report_write_view(struct pevkit_profile *profile,
                                                struct pevkit_view_options options, FILE *out);

/* The options that choose samples and say how to name their frames. */
extern const struct option_group sample_option_group;
struct pevkit_sample_options sample_options_given(void);

/* Refuses to write a result over the recording that it is made from. `output` may be NULL. */
MUST_USE struct pevkit_error *report_check_output(const char *input, const char *output);
