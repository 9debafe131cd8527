/* A part of the kernel's symbol list, and its copy on disk. */
#pragma once

#include "base/arena.h"
#include "symbol/symbol_table.h"

/* All zeros is empty. */
struct kernel_part {
    struct symbol_table table;
    struct arena names;
    uint64_t end; /* of the kernel's own code, in the part that holds it */
};

/*
 * The kernel's own code stays the same until it is booted again, so each user keeps its symbols in
 * a private file. That holds only distances from `base`, and so no secret. Nothing depends on the
 * file: loading adds no symbol unless it is whole, ours and from this boot, and saving may fail.
 */
MUST_USE struct pevkit_error *kernel_cache_load(struct kernel_part *part, uint64_t base);
void kernel_cache_save(const struct kernel_part *part, uint64_t base);
