/*
 * Makes a later file of one capture stand alone. Each thread's name and each process's mappings are
 * told again just before the file first needs them, so that idle processes cost nothing.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash_map.h"
#include "process/process_table.h"

/* All zeros is the first file, which needs nothing told again. */
struct recap {
    bool is_later_file;
    struct hash_map told_threads; /* by pid and tid */
    struct hash_map told_processes;
    struct buffer kernel_mappings; /* records, with which each later file starts */
};

void recap_deinit(struct recap *recap);

void recap_begin_file(struct recap *recap);

/* Appends the records that must come before this one, which `processes` has yet to see. */
MUST_USE struct pevkit_error *recap_before(struct recap *recap, struct process_table *processes,
                                           const struct pevkit_record *record, struct buffer *out);
