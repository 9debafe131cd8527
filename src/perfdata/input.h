/*
 * A range of a file, or a pipe, as a series of blocks.
 *
 * Files are read and never mapped: a mapped file that someone truncates raises SIGBUS, and the
 * library installs no handler. No thread reads ahead, since moving the bytes from one core's cache
 * to another's costs more than reading them.
 */
#pragma once

#include "record/block.h"

struct input_range {
    int fd; /* borrowed */
    bool seekable;
    uint64_t offset;
    uint64_t size; /* UINT64_MAX to read until the end */
};

struct input {
    struct input_range unread;
    struct record_pool *pool;
    struct record_block *filling;
};

void input_init(struct input *input, struct input_range range, struct record_pool *pool);
void input_deinit(struct input *input);

/* Gives a block to release, or NULL at the end. Its new bytes start at `offset`. */
MUST_USE struct pevkit_error *input_next(struct input *input, struct record_block **block,
                                         size_t *offset);
