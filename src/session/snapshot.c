#include "session/snapshot.h"

#include "kernel/maps.h"
#include "record/encoder.h"
#include "record/thread_marks.h"
#include <sys/mman.h>

static struct pevkit_error *add_record(const struct snapshot *snapshot, struct pevkit_record record)
{
    record.event = snapshot->carrier;
    record.id = snapshot->carrier->id_count ? snapshot->carrier->ids[0] : 0;
    record.time = snapshot->time;
    return record_encode(snapshot->carrier->attr, &record, snapshot->out);
}

struct pevkit_error *snapshot_kernel(const struct snapshot *snapshot)
{
    struct pevkit_record record = {
        .type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL, .pid = PEVKIT_UNKNOWN_ID};
    return maps_find_kernel(&record.mapping) ? add_record(snapshot, record) : NULL;
}

static bool is_measured(const struct target *target, pid_t pid, pid_t tid)
{
    if (target_is_partial(target))
        return false;
    return target->kind != TARGET_ATTACHED || task_ids_contain(&target->pids, pid) ||
           task_ids_contain(&target->tids, tid);
}

static struct pevkit_error *add_name(const struct snapshot *snapshot, pid_t pid, pid_t tid)
{
    struct task_status status;
    if (!task_read_status(tid, &status))
        return NULL;
    bool whole_system =
        snapshot->target->kind == TARGET_CPUS && !target_is_partial(snapshot->target);
    uint16_t marks = (whole_system ? MARK_WHOLE_SYSTEM : 0) |
                     (status.state == 'R' ? MARK_QUEUED : 0) |
                     (is_measured(snapshot->target, pid, tid) ? 0 : MARK_BYSTANDER);
    return add_record(snapshot, (struct pevkit_record){.type = PERF_RECORD_COMM,
                                                       .misc = marks,
                                                       .pid = (uint32_t)pid,
                                                       .tid = (uint32_t)tid,
                                                       .comm.name = status.name});
}

/* A main thread that has exited shows no mappings, so any thread may have to stand in. */
static struct pevkit_error *read_maps(const struct snapshot *snapshot,
                                      const struct task_ids *threads, struct maps_reader *maps)
{
    vector_for_each(tid, &threads->list) {
        AUTO(pevkit_error) struct pevkit_error *error = maps_reader_init(maps, *tid);
        if (!error && maps->text.size)
            break;
        maps_reader_deinit(maps);
        if (error && pevkit_error_kind(error) == PEVKIT_ERROR_PERMISSION)
            return notices_add(snapshot->notices, PEVKIT_NOTICE_MISSING_NAMES,
                               "code that some processes had loaded already will have no names: "
                               "this user may not read their mappings");
        if (error && pevkit_error_errno(error) != ENOENT && pevkit_error_errno(error) != ESRCH)
            return TAKE(error);
    }
    return NULL;
}

static struct pevkit_error *add_process(const struct snapshot *snapshot, pid_t pid)
{
    AUTO(task_ids) struct task_ids threads = {0};
    TRY(task_list_threads(pid, &threads));
    TRY(add_name(snapshot, pid, pid));
    vector_for_each(tid, &threads.list)
        if (*tid != pid)
            TRY(add_name(snapshot, pid, *tid));
    if (!snapshot->with_mappings)
        return NULL;

    AUTO(maps_reader) struct maps_reader maps = {0};
    TRY(read_maps(snapshot, &threads, &maps));
    struct pevkit_record record = {
        .type = PERF_RECORD_MMAP2, .pid = (uint32_t)pid, .tid = (uint32_t)pid};
    while (maps_reader_next(&maps, &record.mapping)) {
        bool is_code = record.mapping.protection & PROT_EXEC;
        record.misc = PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA);
        if (is_code || snapshot->carrier->attr->mmap_data)
            TRY(add_record(snapshot, record));
    }
    return NULL;
}

static struct pevkit_error *add_processes(const struct snapshot *snapshot,
                                          const struct task_ids *pids)
{
    vector_for_each(pid, &pids->list)
        TRY(add_process(snapshot, *pid));
    return NULL;
}

struct pevkit_error *snapshot_system(const struct snapshot *snapshot)
{
    AUTO(task_ids) struct task_ids pids = {0};
    TRY(task_list_processes(&pids));
    return add_processes(snapshot, &pids);
}

struct pevkit_error *snapshot_target(const struct snapshot *snapshot)
{
    const struct target *target = snapshot->target;
    AUTO(task_ids) struct task_ids pids = {0};
    TRY(task_ids_add(&pids, target->pids.list.items, target->pids.list.count));
    vector_for_each(tid, &target->tids.list) {
        pid_t pid;
        if (target->kind == TARGET_COMMAND && target->inherit)
            TRY(task_list_family(*tid, &pids));
        else if (task_read_process(*tid, &pid))
            TRY(task_ids_add(&pids, &pid, 1));
    }
    return add_processes(snapshot, &pids);
}
