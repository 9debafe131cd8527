/* The standard streams of the compared commands: no input, and output kept only for a failure. */
#pragma once

#include "base/error.h"

struct streams {
    int given[3]; /* for the commands; -1 to leave ours */
    int ours[3];
    int output_fd; /* what they write arrives here; or -1 */
    char tail[8192];
    size_t tail_size;
};

MUST_USE struct pevkit_error *streams_init(struct streams *streams, bool hide_output);
void streams_deinit(struct streams *streams);

/* Between these two, a forked child gets the commands' streams. */
void streams_lend(const struct streams *streams);
void streams_take_back(const struct streams *streams);

/* Reads what has arrived, keeps the end of it in `tail`, and gives its size. */
size_t streams_drain(struct streams *streams);
