/* Traced threads by id. A process is in the table for as long as one of its threads is. */
#pragma once

#include "base/hash_map.h"
#include "tracer/tracer.h"

/* All zeros is empty. */
struct thread_table {
    struct hash_map threads;
    struct hash_map processes;
    /* For an owner whose own structs begin with a traced_thread and a traced_process. */
    size_t thread_size;
    size_t process_size;
};

void thread_table_deinit(struct thread_table *table);

static inline struct traced_thread *thread_table_find(const struct thread_table *table, pid_t tid)
{
    return hash_map_find_pointer(&table->threads, (uint64_t)tid);
}

/* Adds a copy of `model`, whose id must be new, to that process. */
MUST_USE struct pevkit_error *thread_table_add(struct thread_table *table, pid_t pid,
                                               struct traced_thread model,
                                               struct traced_thread **added);

/* Frees the thread, and its process if it was the last. */
void thread_table_remove(struct thread_table *table, struct traced_thread *thread);

MUST_USE struct pevkit_error *thread_table_rename(struct thread_table *table,
                                                  struct traced_thread *thread, pid_t tid);
