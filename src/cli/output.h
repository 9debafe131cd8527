/* Where a command's result goes. */
#pragma once

#include "base/error.h"

struct output {
    FILE *stream;
    const char *path; /* NULL for a standard stream */
};

/* Opens `path`; "-" is stdout, and NULL is `standard` (stderr beside a measured command). */
MUST_USE struct pevkit_error *output_open(struct output *output, const char *path, FILE *standard);

/* Reports any write that failed. */
MUST_USE struct pevkit_error *output_finish(struct output *output);

void output_deinit(struct output *output);
DEFINE_AUTO_VALUE(output)

/* Whether colour and progress bars belong on this stream. */
bool output_is_decorated(FILE *stream);
