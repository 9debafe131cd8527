/* Reading single DWARF entries, and walking them. */
#pragma once

#include "object/libdw.h"
#include "symbol/range_map.h"

enum {
    /* Entries nested more deeply are ignored. Inlining in Rust and C++ reaches about 100. */
    DEEPEST_ENTRY = 512
};

/* An unsigned attribute of the entry itself, or `absent`. */
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t absent);

/* A string attribute of the entry or of those that it is an instance or definition of; or NULL. */
const char *entry_text(Dwarf_Die *entry, unsigned attribute);

/* The linker leaves the code that it discarded at address 0 or 1, or at the very top. */
static inline bool is_discarded(uint64_t start, uint64_t end)
{
    return start <= 1 || start >= end;
}

/*
 * Adds each range of the entry's code with `value`. `split_base` is 0 outside a split unit. Entries
 * can share one long list, so each range is taken from `*budget`, and none is read once that is 0.
 */
MUST_USE struct pevkit_error *entry_add_ranges(Dwarf_Die *entry, uint64_t split_base,
                                               uint64_t value, struct range_map *map,
                                               size_t *budget);

/* Visits the entries below a root in order, passing over the children that are not asked for. */
struct entry_walk {
    Dwarf_Die path[DEEPEST_ENTRY]; /* from the root to the current entry */
    size_t depth;                  /* of the current entry; the root's is 0 */
};

void entry_walk_start(struct entry_walk *walk, const Dwarf_Die *root);

/* The next entry, which is the current one's first child only if `descend`; NULL at the end. */
Dwarf_Die *entry_walk_next(struct entry_walk *walk, bool descend);
