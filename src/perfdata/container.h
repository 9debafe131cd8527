/* Opens a recording's files, reads its header, and finds where its records are. */
#pragma once

#include "perfdata/description.h"
#include "perfdata/input.h"

/* All zeros is empty. */
struct container {
    VECTOR(struct input_range) parts; /* several for `perf record --threads`; owns their files */
    bool is_empty;                    /* it has no bytes at all */
    bool is_unfinished;               /* the recorder never wrote the data's size */
    bool has_known_size;              /* the first part's size is what the header promises */
};

void container_deinit(struct container *container);

/* An error does not name the path. */
MUST_USE struct pevkit_error *container_open(struct container *container, const char *path,
                                             struct description *description);
