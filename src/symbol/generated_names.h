/* Names for one process's generated code: those that a recording carries, then its files'. */
#pragma once

#include "symbol/jit_dump.h"
#include "symbol/jit_map.h"

/* All zeros, with `files` set, is empty. */
struct generated_names {
    struct runtime_files *files;
    bool is_elsewhere; /* the process ran on another machine, so no file here is its own */
    struct code_history stored_history;
    struct symbol_table stored_map;
    bool stored_lacks_times;
    struct jit_dump dump;
    struct jit_map map;
    bool has_read_for_dates;
};

void generated_names_deinit(struct generated_names *names);

/* The name must outlive `names`. */
MUST_USE struct pevkit_error *generated_names_add_stored(struct generated_names *names,
                                                         struct placed_code code);

/* Reads what is new in the files. */
MUST_USE struct pevkit_error *generated_names_update(struct generated_names *names);

/* As code_history_date(), if the times of the process's code are known. */
MUST_USE struct pevkit_error *generated_names_date(struct generated_names *names, uint64_t time,
                                                   uint64_t *address);

/* Leaves `*symbol` alone if none is known. */
MUST_USE struct pevkit_error *generated_names_find(struct generated_names *names, uint64_t offset,
                                                   struct symbol *symbol);

/* What the files have said, entry by entry in their order. False past the last. */
bool generated_names_get(const struct generated_names *names, size_t index,
                         struct placed_code *code);

/* As symbolizer_missing_reason(). */
const char *generated_names_missing_reason(struct generated_names *names);
