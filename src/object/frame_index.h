/* Where functions begin according to .eh_frame_hdr, which stripping leaves in place. */
#pragma once

#include "object/object.h"

/* Only the parts that a search passes through are read from the file. */
struct frame_index {
    const struct object *object;
    uint64_t base;           /* the address of .eh_frame_hdr */
    uint64_t entries_offset; /* in the file */
    size_t count;            /* 0 if the file has no index, or one in an unusual encoding */
};

struct frame_index frame_index_of(const struct object *object);

/* The first function that begins at or after the address, or UINT64_MAX. */
uint64_t frame_index_next_start(const struct frame_index *index, uint64_t address);

/* Where .eh_frame describes the last function that begins at or before the address. */
bool frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *description);
