/* /tmp/perf-PID.map, where a runtime lists the code that it generates: START SIZE NAME. */
#pragma once

#include "base/arena.h"
#include "object/runtime_files.h"
#include "symbol/symbol_table.h"

/* All zeros is a map that has not been read. */
struct jit_map {
    struct symbol_table table;
    struct arena names;
    const char *problem; /* why the file is not used, as a sentence */
    uint64_t read_size;
    uint64_t tail_hash; /* of the last bytes read, to notice a file that was written afresh */
};

void jit_map_deinit(struct jit_map *map);

/* Reads what is new. While the process runs, a last line without its end is left for later. */
MUST_USE struct pevkit_error *jit_map_update(struct jit_map *map, struct runtime_files *files);
