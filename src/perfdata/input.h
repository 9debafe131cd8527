/*
 * A range of a file, or a pipe, as a series of blocks. A long range is read ahead on a thread.
 *
 * Files are read and never mapped: a mapped file that someone truncates raises SIGBUS, and the
 * library installs no handler.
 */
#pragma once

#include "record/block.h"

struct input;

struct input_range {
    int fd; /* borrowed */
    bool seekable;
    bool may_read_ahead;
    uint64_t offset;
    uint64_t size; /* UINT64_MAX to read until the end */
};

MUST_USE struct pevkit_error *input_create(struct input_range range, struct record_pool *pool,
                                           struct input **input);
void input_destroy(struct input *input);

/* Gives a block to release, or NULL at the end. Its new bytes start at `offset`. */
MUST_USE struct pevkit_error *input_next(struct input *input, struct record_block **block,
                                         size_t *offset);
