/* Finds the entry for an address in a file's .eh_frame or .debug_frame. */
#pragma once

#include "base/vector.h"
#include "object/frame_index.h"
#include "unwind/frame_entry.h"

struct listed_function {
    uint64_t start;
    uint64_t place; /* of its entry */
};

/* All zeros is a table with no entries. */
struct frame_table {
    struct frame_section section;
    struct frame_index index;
    VECTOR(struct listed_function) functions; /* sorted; only where the index does not do */
    bool is_listed;                           /* .eh_frame's functions are in that list */
    uint64_t excess_work;                     /* see cfi_describe() */
};

/* The object must outlive the table. */
MUST_USE struct pevkit_error *frame_table_open_eh_frame(struct frame_table *table,
                                                        const struct object *object);
MUST_USE struct pevkit_error *frame_table_open_debug_frame(struct frame_table *table,
                                                           struct object *object);
void frame_table_deinit(struct frame_table *table);
DEFINE_AUTO_VALUE(frame_table)

bool frame_table_find(const struct frame_table *table, uint64_t address, struct frame_entry *entry);

/*
 * For an address that was not found, and may be afterwards: lld and mold can index an empty
 * function in place of the one that shares its address. Then this lists the whole table, once.
 */
MUST_USE struct pevkit_error *frame_table_uncover(struct frame_table *table, uint64_t address);
