/* Inlined functions and lines from DWARF. Each unit and function is indexed on first use. */
#pragma once

#include "base/vector.h"
#include "symbol/symbolizer.h"

struct source_frames {
    VECTOR(struct source_frame) list;
};

struct debug_info;

/* The object must have DWARF. */
MUST_USE struct pevkit_error *debug_info_create(struct object *object, struct debug_info **info);
void debug_info_destroy(struct debug_info *info);

/* Appends the frames at an address, innermost first; none if the DWARF does not cover it. */
MUST_USE struct pevkit_error *debug_info_find(struct debug_info *info, uint64_t address,
                                              bool with_lines, struct source_frames *frames);

/* Whether it has stopped giving frames, for the number of address ranges. `info` may be NULL. */
bool debug_info_is_over_limit(const struct debug_info *info);
