/* Many small allocations that never move and are freed together. All zeros is empty. */
#pragma once

#include "base/cleanup.h"

struct arena {
    struct arena_block *newest;
    char *next;
    size_t remaining;
};

void arena_deinit(struct arena *arena);
DEFINE_AUTO_VALUE(arena)

/* Zeroed and aligned to 8 bytes; NULL when memory runs out. */
void *arena_allocate(struct arena *arena, size_t size);

/* A copy of the bytes with a NUL after them. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
