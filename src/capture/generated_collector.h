/*
 * Stores the names of the generated code that was sampled. Runtimes write them late, some only at
 * exit, so they are read as they come and stored when the recording ends.
 */
#pragma once

#include "base/hash_map.h"
#include "perfdata/writer.h"
#include "symbol/symbolizer.h"

/* All zeros is empty. */
struct generated_collector {
    struct hash_map processes; /* by pid */
};

void generated_collector_deinit(struct generated_collector *collector);

MUST_USE struct pevkit_error *generated_collector_add(struct generated_collector *collector,
                                                      struct location location);

/* Reads a process's files now, before its container is cleared away. */
MUST_USE struct pevkit_error *generated_collector_note_exit(struct generated_collector *collector,
                                                            struct symbolizer *symbolizer,
                                                            uint32_t pid);

/* Reads what is new, and lets go of the files of processes that have ended. */
MUST_USE struct pevkit_error *generated_collector_update(struct generated_collector *collector,
                                                         struct symbolizer *symbolizer);

MUST_USE struct pevkit_error *generated_collector_store(struct generated_collector *collector,
                                                        struct symbolizer *symbolizer,
                                                        struct perfdata_writer *writer);
