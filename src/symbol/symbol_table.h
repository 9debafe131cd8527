/* Symbols by address. It may grow between searches; where symbols overlap, the last added wins. */
#pragma once

#include "symbol/range_map.h"
#include "symbol/symbolizer.h"

/* An index of the symbols from `first` up to the next run's. */
struct symbol_run {
    size_t first;
    struct range_map map;
};

/* All zeros is an empty table. It does not own the names. */
struct symbol_table {
    VECTOR(struct symbol) symbols;
    VECTOR(struct symbol_run) runs; /* each less than half as long as the one before */
    size_t indexed_count;
};

void symbol_table_deinit(struct symbol_table *table);
DEFINE_AUTO_VALUE(symbol_table)

static inline MUST_USE struct pevkit_error *symbol_table_add(struct symbol_table *table,
                                                             struct symbol symbol)
{
    return vector_push(&table->symbols, symbol);
}

/* Takes in the symbols added since the last search, which the next would otherwise do. */
MUST_USE struct pevkit_error *symbol_table_index(struct symbol_table *table);

/* `*symbol` is NULL if none covers the address, and valid until the next is added. */
MUST_USE struct pevkit_error *symbol_table_find(struct symbol_table *table, uint64_t address,
                                                struct symbol **symbol);

#define VDSO_PREFIX "__vdso_"

/* One of several names for the same code. */
struct alias {
    const char *name;
    bool is_local;
    bool is_obsolete; /* kept only for old programs, like cfree */
};

/* Whether people know the code better by the first name: malloc, rather than __libc_malloc. */
bool alias_is_better(struct alias alias, struct alias other);
