#include "process/process_table.h"

#include "base/string_table.h"
#include "base/text.h"
#include "process/live_files.h"
#include <sys/mman.h>

/* A thread is sampled for a moment after its EXIT record, so this many are kept past theirs. */
enum {
    EXITED_THREADS_KEPT = 2048
};

struct exit_note {
    uint64_t key;
    uint32_t serial;
};

struct process_table {
    struct module_table *modules;
    struct live_files *live_files; /* NULL for a recording */
    struct hash_map threads;       /* by pid and tid */
    struct hash_map processes;     /* by pid; they belong to their threads */
    struct address_space *kernel_space;
    uint64_t kernel_start;
    uint64_t kernel_length;
    bool has_kernel_symbols;
    struct string_table names;
    uint32_t next_serial;
    uint64_t exit_count;
    struct exit_note exits[EXITED_THREADS_KEPT];
};

struct pevkit_error *process_table_create(struct module_table *modules, bool live,
                                          struct process_table **table)
{
    AUTO(process_table) struct process_table *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->modules = modules;
    if (live)
        TRY(live_files_create(&created->live_files));
    *table = TAKE(created);
    return NULL;
}

static void release_thread(struct process_table *table, struct thread *thread)
{
    struct process *process = thread ? thread->process : NULL;
    free(thread);
    if (!process || --process->thread_count > 0)
        return;
    if (hash_map_find_pointer(&table->processes, process->pid) == process)
        hash_map_remove(&table->processes, process->pid);
    address_space_destroy(process->space);
    address_space_destroy(process->space_before_exec);
    free(process);
}

void process_table_destroy(struct process_table *table)
{
    if (!table)
        return;
    hash_map_for_each(entry, &table->threads)
        release_thread(table, entry->pointer);
    hash_map_deinit(&table->threads);
    hash_map_deinit(&table->processes);
    address_space_destroy(table->kernel_space);
    string_table_deinit(&table->names);
    live_files_destroy(table->live_files);
    free(table);
}

struct address_space *process_table_kernel_space(const struct process_table *table)
{
    return table->kernel_space;
}

bool process_table_is_in_kernel(const struct process_table *table, uint64_t address)
{
    return table->has_kernel_symbols ||
           (address >= table->kernel_start && address - table->kernel_start < table->kernel_length);
}

static struct pevkit_error *join_process(struct process_table *table, uint32_t pid,
                                         struct thread *thread)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(&table->processes, pid, &entry));
    if (!entry->pointer)
        TRY_ALLOC(entry->pointer = calloc(1, sizeof(struct process)));
    thread->process = entry->pointer;
    thread->process->pid = pid;
    thread->process->thread_count++;
    return NULL;
}

/* In place of any earlier thread with these ids. */
static struct pevkit_error *add_thread(struct process_table *table, uint32_t pid, uint32_t tid,
                                       struct thread **thread)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(&table->threads, hash_key_pair(pid, tid), &entry));
    AUTO_FREE struct thread *added = calloc(1, sizeof *added);
    TRY_ALLOC(added);
    TRY(join_process(table, pid, added));
    added->serial = table->next_serial++;
    added->name = pid == 0 ? "swapper" : NULL;
    release_thread(table, entry->pointer);
    entry->pointer = *thread = TAKE(added);
    return NULL;
}

static struct thread *find_thread(const struct process_table *table, uint32_t pid, uint32_t tid)
{
    return hash_map_find_pointer(&table->threads, hash_key_pair(pid, tid));
}

struct pevkit_error *process_table_thread(struct process_table *table, uint32_t pid, uint32_t tid,
                                          struct thread **thread)
{
    *thread = find_thread(table, pid, tid);
    return LIKELY(*thread) ? NULL : add_thread(table, pid, tid, thread);
}

static struct pevkit_error *apply_fork(struct process_table *table,
                                       const struct pevkit_record *record)
{
    struct thread *child;
    /* perf makes these up for tasks that were already running, and describes them next. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return process_table_thread(table, record->pid, record->tid, &child);

    const struct thread *parent =
        find_thread(table, record->task.parent_pid, record->task.parent_tid);
    const char *name = parent ? parent->name : NULL;
    struct process *origin = hash_map_find_pointer(&table->processes, record->task.parent_pid);
    if (origin)
        process_finish_exec(origin);
    AUTO(address_space) struct address_space *inherited = NULL;
    bool is_process = record->pid == record->tid && record->pid != record->task.parent_pid;
    if (is_process) {
        inherited = origin ? address_space_share(origin->space) : NULL;
        hash_map_remove(&table->processes, record->pid);
    }
    TRY(add_thread(table, record->pid, record->tid, &child));
    if (name)
        child->name = name;
    if (is_process)
        child->process->space = TAKE(inherited);
    return NULL;
}

static void forget_exited(struct process_table *table, const struct exit_note *note)
{
    struct thread *thread = hash_map_find_pointer(&table->threads, note->key);
    if (!thread || !thread->exited || thread->serial != note->serial)
        return;
    hash_map_remove(&table->threads, note->key);
    release_thread(table, thread);
}

static void apply_exit(struct process_table *table, const struct pevkit_record *record)
{
    struct thread *thread = find_thread(table, record->pid, record->tid);
    if (!thread || thread->exited)
        return;
    struct exit_note *note = &table->exits[table->exit_count++ % EXITED_THREADS_KEPT];
    if (table->exit_count > EXITED_THREADS_KEPT)
        forget_exited(table, note);
    thread->exited = true;
    *note = (struct exit_note){hash_key_pair(record->pid, record->tid), thread->serial};
}

static struct pevkit_error *apply_name(struct process_table *table,
                                       const struct pevkit_record *record)
{
    struct thread *thread;
    TRY(process_table_thread(table, record->pid, record->tid, &thread));
    struct process *process = thread->process;
    if (record->comm.exec) {
        /* When another thread calls execve, the leader exits and that thread takes its id. */
        thread->exited = false;
        address_space_destroy(process->space_before_exec);
        process->space_before_exec = TAKE(process->space);
        process->exec_stage = EXEC_LOADING;
    }
    return string_table_keep(&table->names, record->comm.name, &thread->name);
}

static struct pevkit_error *apply_kernel_mapping(struct process_table *table,
                                                 const struct pevkit_mapping *mapping)
{
    bool is_loaded_module =
        strstr(mapping->path, ".ko") ||
        (mapping->path[0] == '[' && !text_starts_with(mapping->path, "[kernel."));
    if (!is_loaded_module && !text_starts_with(mapping->path, MODULE_KERNEL_PATH))
        return NULL;
    struct module *module;
    TRY(module_table_intern_kernel(table->modules, mapping, &module));
    if (!is_loaded_module) {
        /* A recorder that could not learn the bounds gives zeros. */
        table->kernel_start = mapping->start;
        table->kernel_length = mapping->length ?: UINT64_MAX;
        return NULL;
    }
    return address_space_map(&table->kernel_space, mapping->start, mapping->length,
                             (struct location){module, mapping->start});
}

/* The vDSO is the last code that execve maps; the next mapping is the new image's own doing. */
static void advance_exec(struct process *process, const struct module *mapped)
{
    if (process->exec_stage == EXEC_LOADING && mapped->kind == MODULE_VDSO)
        process->exec_stage = EXEC_STARTING;
    else if (process->exec_stage == EXEC_STARTING && mapped->path[0] == '/')
        process_finish_exec(process);
}

static struct pevkit_error *follow_module(struct process_table *table, struct module *module,
                                          const struct pevkit_record *record)
{
    struct runtime_files *runtime = module->runtime;
    if (runtime_is_dump_path(module->path)) {
        TRY(module_table_runtime(table->modules, record->pid, &runtime));
        if (!runtime->dump_path)
            TRY_ALLOC(runtime->dump_path = strdup(module->path));
    }
    if (!table->live_files)
        return NULL;
    if (!runtime)
        return live_files_secure(table->live_files, module, record);
    live_files_secure_runtime(table->live_files, runtime, record);
    return NULL;
}

static struct pevkit_error *apply_user_mapping(struct process_table *table,
                                               const struct pevkit_record *record)
{
    const struct pevkit_mapping *mapping = &record->mapping;
    struct thread *thread;
    TRY(process_table_thread(table, record->pid, record->tid, &thread));
    /* The kernel reports an exit at the exec of a set-user-ID program too. */
    thread->exited = false;
    struct location first = {0};
    bool holds_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
                      (mapping->protection == 0 || mapping->protection & PROT_EXEC);
    if (holds_code) {
        TRY(module_table_intern(table->modules, mapping, record->pid, &first.module));
        bool has_file = first.module->kind == MODULE_FILE || first.module->kind == MODULE_VDSO;
        first.offset = has_file ? mapping->file_offset : mapping->start;
        advance_exec(thread->process, first.module);
        TRY(follow_module(table, first.module, record));
    }
    return address_space_map(&thread->process->space, mapping->start, mapping->length, first);
}

static struct pevkit_error *apply_mapping(struct process_table *table,
                                          const struct pevkit_record *record)
{
    switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return apply_kernel_mapping(table, &record->mapping);
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return apply_user_mapping(table, record);
    default:
        return NULL;
    }
}

struct pevkit_error *process_table_apply(struct process_table *table,
                                         const struct pevkit_record *record)
{
    switch (record->type) {
    case PERF_RECORD_FORK:
        return apply_fork(table, record);
    case PERF_RECORD_EXIT:
        apply_exit(table, record);
        return NULL;
    case PERF_RECORD_COMM:
        return apply_name(table, record);
    case PERF_RECORD_KSYMBOL:
        table->has_kernel_symbols = true;
        return NULL;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mapping(table, record);
    default:
        return NULL;
    }
}
