#include "tracer/thread_table.h"

static void free_process(struct traced_process *process)
{
    vector_deinit(&process->threads);
    free(process);
}

void thread_table_deinit(struct thread_table *table)
{
    hash_map_for_each(entry, &table->threads)
        free(entry->pointer);
    hash_map_for_each(entry, &table->processes)
        free_process(entry->pointer);
    hash_map_deinit(&table->threads);
    hash_map_deinit(&table->processes);
}

struct pevkit_error *thread_table_add(struct thread_table *table, pid_t pid,
                                      struct traced_thread model, struct traced_thread **added)
{
    struct traced_process *process = hash_map_find_pointer(&table->processes, (uint64_t)pid);
    if (!process) {
        AUTO_FREE struct traced_process *created =
            calloc(1, MAXIMUM(table->process_size, sizeof *created));
        TRY_ALLOC(created);
        created->pid = pid;
        TRY(hash_map_put_pointer(&table->processes, (uint64_t)pid, created));
        process = TAKE(created);
    }
    AUTO_FREE struct traced_thread *thread = calloc(1, MAXIMUM(table->thread_size, sizeof *thread));
    TRY_ALLOC(thread);
    *thread = model;
    thread->process = process;
    TRY(vector_reserve(&process->threads, process->threads.count + 1));
    TRY(hash_map_put_pointer(&table->threads, (uint64_t)thread->tid, thread));
    *added = process->threads.items[process->threads.count++] = TAKE(thread);
    return NULL;
}

void thread_table_remove(struct thread_table *table, struct traced_thread *thread)
{
    struct traced_process *process = thread->process;
    size_t index = 0;
    while (process->threads.items[index] != thread)
        index++;
    process->threads.items[index] = process->threads.items[--process->threads.count];
    hash_map_remove(&table->threads, (uint64_t)thread->tid);
    free(thread);
    if (process->threads.count)
        return;
    hash_map_remove(&table->processes, (uint64_t)process->pid);
    free_process(process);
}

struct pevkit_error *thread_table_rename(struct thread_table *table, struct traced_thread *thread,
                                         pid_t tid)
{
    hash_map_remove(&table->threads, (uint64_t)thread->tid);
    thread->tid = tid;
    return hash_map_put_pointer(&table->threads, (uint64_t)tid, thread);
}
