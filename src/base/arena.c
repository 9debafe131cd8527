#include "base/arena.h"

#include "base/attributes.h"
#include <stdint.h>

enum {
    FIRST_BLOCK_SIZE = 1024,
    LARGEST_BLOCK_SIZE = 256 * 1024
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = ALIGN_UP(size, 8);
    if (size > arena->remaining || !arena->newest) {
        size_t usual = arena->newest ? arena->newest->size * 2 : FIRST_BLOCK_SIZE;
        size_t block_size = MAXIMUM(size, MINIMUM(usual, LARGEST_BLOCK_SIZE));
        struct arena_block *block = calloc(1, sizeof *block + block_size);
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->size = block_size;
        *arena = (struct arena){.newest = block, .next = block->bytes, .remaining = block_size};
    }
    void *memory = arena->next;
    arena->next += size;
    arena->remaining -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    if (copy && size)
        memcpy(copy, bytes, size);
    return copy;
}
