/* The functions that a runtime has placed in memory, in the order in which it did. */
#pragma once

#include "symbol/symbol_table.h"

/* All zeros is empty. It does not own the names. */
struct code_history {
    VECTOR(struct placed_code) list;
    struct symbol_table so_far;   /* the list's first entries, up to the time last asked about */
    struct symbol_table reversed; /* all of them, so that the first at an address wins */
    bool is_dated;
};

void code_history_deinit(struct code_history *history);

/*
 * Turns an address into an offset that stands for the function that was there at `time`, if one
 * was. Times must not go back.
 */
MUST_USE struct pevkit_error *code_history_date(struct code_history *history, uint64_t time,
                                                uint64_t *address);

/*
 * The function at such an offset. If no times were given, the one at an address, unless it has had
 * several. Leaves `*symbol` alone if there is none.
 */
MUST_USE struct pevkit_error *code_history_find(struct code_history *history, uint64_t offset,
                                                struct symbol *symbol);
