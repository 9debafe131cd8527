/* Where functions begin according to .eh_frame_hdr, which stripping leaves in place. */
#pragma once

#include "base/cursor.h"
#include "object/object.h"

struct frame_index {
    uint64_t base;
    const uint8_t *entries;
    size_t count; /* 0 if the file has no index */
};

struct frame_index frame_index_of(const struct object *object);

/* The first function that begins at or after the address, or UINT64_MAX. */
uint64_t frame_index_next_start(const struct frame_index *index, uint64_t address);

/* The last function that begins at or before the address, or UINT64_MAX. */
uint64_t frame_index_last_start(const struct frame_index *index, uint64_t address);
