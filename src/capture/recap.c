#include "capture/recap.h"

#include "record/encoder.h"
#include <sys/mman.h>

void recap_deinit(struct recap *recap)
{
    hash_map_deinit(&recap->told_threads);
    hash_map_deinit(&recap->told_processes);
    buffer_deinit(&recap->kernel_mappings);
}

void recap_begin_file(struct recap *recap)
{
    recap->is_later_file = true;
    hash_map_deinit(&recap->told_threads);
    hash_map_deinit(&recap->told_processes);
}

/* It has the time and event of the record that it comes before. */
struct teller {
    struct pevkit_record blank;
    struct buffer *out;
};

static struct pevkit_error *tell_name(const struct teller *teller, uint32_t tid, const char *name,
                                      bool exec)
{
    struct pevkit_record record = teller->blank;
    record.type = PERF_RECORD_COMM;
    record.tid = tid;
    record.comm.name = name;
    record.comm.exec = exec;
    return name ? record_encode(record.event->attr, &record, teller->out) : NULL;
}

static struct pevkit_error *tell_mappings(const struct teller *teller,
                                          const struct address_space *space)
{
    struct pevkit_record record = teller->blank;
    record.type = PERF_RECORD_MMAP2;
    record.misc = PERF_RECORD_MISC_USER;
    record.tid = record.pid;
    for (size_t i = 0; address_space_mapping(space, i, &record.mapping); i++) {
        record.mapping.protection = PROT_READ | PROT_EXEC;
        record.mapping.flags = MAP_PRIVATE;
        TRY(record_encode(record.event->attr, &record, teller->out));
    }
    return NULL;
}

/* Sets `*is_new` if the set lacked the key. */
static struct pevkit_error *mark(struct hash_map *told, uint64_t key, bool *is_new)
{
    *is_new = !hash_map_find(told, key);
    return *is_new ? hash_map_put(told, key, 1) : NULL;
}

static struct pevkit_error *tell_process(struct recap *recap, struct process_table *processes,
                                         const struct teller *teller)
{
    uint32_t pid = teller->blank.pid;
    struct thread *leader;
    TRY(process_table_thread(processes, pid, pid, &leader));
    TRY(hash_map_put(&recap->told_threads, hash_key_pair(pid, pid), 1));
    /* A sample inside execve still has an address of the old image. */
    bool is_loading = leader->process->exec_stage == EXEC_LOADING;
    if (is_loading)
        TRY(tell_mappings(teller, leader->process->space_before_exec));
    TRY(tell_name(teller, pid, leader->name, is_loading));
    return tell_mappings(teller, leader->process->space);
}

static struct pevkit_error *tell_thread(struct recap *recap, struct process_table *processes,
                                        const struct teller *teller)
{
    uint32_t pid = teller->blank.pid;
    uint32_t tid = teller->blank.tid;
    bool is_new;
    TRY(mark(&recap->told_processes, pid, &is_new));
    if (is_new)
        TRY(tell_process(recap, processes, teller));
    TRY(mark(&recap->told_threads, hash_key_pair(pid, tid), &is_new));
    if (!is_new)
        return NULL;
    struct thread *thread;
    TRY(process_table_thread(processes, pid, tid, &thread));
    return tell_name(teller, tid, thread->name, false);
}

struct pevkit_error *recap_before(struct recap *recap, struct process_table *processes,
                                  const struct pevkit_record *record, struct buffer *out)
{
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (is_mapping && record->event &&
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return record_encode(record->event->attr, record, &recap->kernel_mappings);
    bool is_fork = record->type == PERF_RECORD_FORK;
    if (!recap->is_later_file || !record->event || record->pid == PEVKIT_UNKNOWN_ID ||
        !(is_mapping || is_fork || record->type == PERF_RECORD_SAMPLE ||
          record->type == PERF_RECORD_COMM))
        return NULL;
    struct teller teller = {{.event = record->event,
                             .id = record->id,
                             .stream_id = record->stream_id,
                             .time = record->time,
                             .pid = is_fork ? record->task.parent_pid : record->pid,
                             .tid = is_fork ? record->task.parent_tid : record->tid,
                             .cpu = record->cpu},
                            out};
    TRY(tell_thread(recap, processes, &teller));
    if (!is_fork)
        return NULL;
    /* The child inherits all that was just told. */
    TRY(hash_map_put(&recap->told_processes, record->pid, 1));
    return hash_map_put(&recap->told_threads, hash_key_pair(record->pid, record->tid), 1);
}
