/* Finds a function or variable by its linkage name, for probes and watches. */
#pragma once

#include "object/object.h"

enum named_symbol_kind {
    NAMED_FUNCTION,
    NAMED_INDIRECT_FUNCTION, /* the address is of the code that picks an implementation */
    NAMED_VARIABLE,
    NAMED_THREAD_LOCAL, /* the address is an offset in each thread's block */
};

struct named_symbol {
    enum named_symbol_kind kind;
    uint64_t address; /* as linked */
    uint64_t size;
    uint64_t offset;
    bool has_offset; /* false where the file has no bytes for it, as in .bss */
};

/*
 * Searches the file's tables, its debug file's and its MiniDebugInfo. A global's current version
 * comes before older ones and before locals. Several equally good definitions are a usage error.
 */
MUST_USE struct pevkit_error *object_find_named_symbol(struct object *object, const char *name,
                                                       struct named_symbol *symbol);
