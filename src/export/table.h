/* Self and total weights of one event, in a row for each combination of the sort keys. */
#pragma once

#include "export/view.h"

struct table_row {
    uint32_t thread_group;
    uint32_t frame_group;
    uint32_t thread; /* one of the threads and one of the frames that the row stands for */
    uint32_t frame;
    uint32_t host; /* the one function that holds all its inlined frames, or NO_ID */
    bool always_inlined;
    uint32_t last_entry; /* so that a stack counts once, however often it recurs */
    struct tally self;
    struct tally total;
};

struct table {
    INTERNED(struct table_row) rows; /* heaviest first */
};

/* Rows are ordered as the view's options say. */
MUST_USE struct pevkit_error *table_build(struct table *table, const struct view *view,
                                          const struct sort_keys *keys);
void table_deinit(struct table *table);
DEFINE_AUTO_VALUE(table)

/* The weight that orders a row. */
uint64_t table_row_weight(const struct view *view, const struct table_row *row);
