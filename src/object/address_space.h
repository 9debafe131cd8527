/* Where one process has its modules mapped, at one moment. */
#pragma once

#include "object/module.h"

struct address_space;

/* `space` may be NULL, which maps nothing. */
struct location address_space_locate(struct address_space *space, uint64_t address);

/*
 * Maps [start, start + length) to `first` and what follows it, in place of whatever was there; a
 * NULL module unmaps. *space may be NULL, and is replaced by a copy if it is shared.
 */
MUST_USE struct pevkit_error *address_space_map(struct address_space **space, uint64_t start,
                                                uint64_t length, struct location first);

/* Gives one of the mappings, lowest first, or false past the last. `space` may be NULL. */
bool address_space_mapping(const struct address_space *space, size_t index,
                           struct pevkit_mapping *mapping);

/* Another reference, for a forked process. Each is destroyed by itself. */
struct address_space *address_space_share(struct address_space *space);
void address_space_destroy(struct address_space *space);
DEFINE_AUTO_POINTER(address_space)
