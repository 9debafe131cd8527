/* A jitdump, where a runtime logs each function that it generates or moves, with the time. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "object/runtime_files.h"
#include "symbol/code_history.h"

/* All zeros is one that has not been read. */
struct jit_dump {
    struct code_history history;
    struct hash_map names_by_code_index;
    struct arena names;
    const char *problem; /* why the file is not used, as a sentence */
    uint64_t read_size;
    bool lacks_times; /* it counts the processor's cycles, which a recording does not */
};

void jit_dump_deinit(struct jit_dump *dump);

/* Reads the whole records that are new. */
MUST_USE struct pevkit_error *jit_dump_update(struct jit_dump *dump, struct runtime_files *files);
