#include "session/blind_spots.h"

void exec_watch_deinit(struct exec_watch *watch)
{
    hash_map_for_each(entry, &watch->loading)
        free(entry->pointer);
    hash_map_deinit(&watch->loading);
}

struct pevkit_error *exec_watch_observe(struct exec_watch *watch,
                                        const struct pevkit_record *record,
                                        struct pevkit_notices *notices)
{
    if (record->type == PERF_RECORD_LOST)
        exec_watch_deinit(watch); /* the mappings may be among them */
    bool is_exec = record->type == PERF_RECORD_COMM && record->comm.exec;
    if (!is_exec && record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_MMAP &&
        record->type != PERF_RECORD_EXIT)
        return NULL;
    AUTO_FREE char *name = hash_map_find_pointer(&watch->loading, record->tid);
    hash_map_remove(&watch->loading, record->tid);
    if (is_exec) {
        struct hash_entry *entry;
        TRY(hash_map_entry(&watch->loading, record->tid, &entry));
        TRY_ALLOC(entry->pointer = strdup(record->comm.name));
    }
    if (!name || record->type != PERF_RECORD_EXIT)
        return NULL;
    watch->lost_command |= (pid_t)record->pid == watch->command;
    return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                       "'%s' and all that it starts are not measured: the kernel drops a task's "
                       "events when it runs a set-user-ID, privileged or unreadable program. Run "
                       "pevkit as the program's owner, or use -a",
                       name);
}

struct pevkit_error *note_unsampled_cpus(const struct placed_event *event,
                                         const struct target *target,
                                         struct pevkit_notices *notices)
{
    vector_for_each(descriptor, &event->descriptors)
        if (event_descriptor_is_stale(descriptor))
            TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                            "CPU %d went offline, and was not sampled after it came back",
                            descriptor->cpu));
    AUTO(cpu_list) struct cpu_list online = {0};
    if (target->cpus_given || error_discard(cpu_list_online(&online)))
        return NULL;
    vector_for_each(cpu, &online.list)
        if (!cpu_list_contains(&target->online_cpus, *cpu))
            TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                            "CPU %d came online after the start, and was not sampled", *cpu));
    return NULL;
}
