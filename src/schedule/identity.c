/*
 * Which task a record is about. Tracepoint fields hold the root namespace's ids, and all else the
 * recorder's. The two are linked whenever a tracepoint fires in the task's own context.
 */
#include "base/clock.h"
#include "record/thread_marks.h"
#include "schedule/machine.h"

/* After its exit record a task frees its memory and wakes those that wait for it. Nothing says when
 * it is done, and the reuse of its id by a task that we do not follow may go unseen. */
#define LONGEST_EXIT_NS (5 * NS_PER_SECOND)

static struct task *find_alive(const struct hash_map *map, uint32_t id)
{
    struct task *task = hash_map_find_pointer(map, id);
    return task && !task_is_gone(task) ? task : NULL;
}

static struct task *find_leaving(const struct schedule *schedule, const struct hash_map *map,
                                 uint32_t id)
{
    struct task *task = hash_map_find_pointer(map, id);
    return task && task->exit_time && schedule->totals.end - task->exit_time < LONGEST_EXIT_NS &&
                   hash_map_find_pointer(&schedule->by_tid, task->thread.tid) == task
               ? task
               : NULL;
}

struct task *task_leaving(const struct schedule *schedule, uint32_t kernel_id)
{
    bool same_ids = schedule->pid_namespace == NAMESPACE_ROOT;
    return find_leaving(schedule, same_ids ? &schedule->by_tid : &schedule->by_kernel_id,
                        kernel_id);
}

struct task *task_leaving_with_tid(const struct schedule *schedule, uint32_t pid, uint32_t tid)
{
    struct task *task = find_leaving(schedule, &schedule->by_tid, tid);
    return task && task->thread.pid == pid ? task : NULL;
}

/* Once the task has been reaped, only the tracepoint's own fields say who it is. */
static struct task *leaving_behind(const struct schedule *schedule,
                                   const struct pevkit_record *record, uint32_t kernel_id)
{
    if (!id_is_visible(record->tid))
        return record->tid ? task_leaving(schedule, kernel_id) : NULL;
    return task_leaving_with_tid(schedule, record->pid, record->tid);
}

static struct pevkit_error *add_task(struct schedule *schedule, struct task **task)
{
    TRY_ALLOC(*task = arena_allocate(&schedule->storage, sizeof **task));
    (*task)->thread = (struct schedule_thread){.serial = (uint32_t)schedule->tasks.count,
                                               .pid = PEVKIT_UNKNOWN_ID,
                                               .tid = PEVKIT_UNKNOWN_ID,
                                               .kernel_id = PEVKIT_UNKNOWN_ID,
                                               .is_target = schedule->all_are_targets};
    (*task)->open = (struct schedule_interval){.thread = &(*task)->thread,
                                               .before = SCHEDULE_UNRECORDED,
                                               .state = SCHEDULE_UNRECORDED,
                                               .cpu = PEVKIT_UNKNOWN_ID};
    return vector_push(&schedule->tasks, *task);
}

static struct pevkit_error *set_tid(struct schedule *schedule, struct task *task, uint32_t tid)
{
    task->thread.tid = tid;
    return hash_map_put_pointer(&schedule->by_tid, tid, task);
}

static struct pevkit_error *set_kernel_id(struct schedule *schedule, struct task *task, uint32_t id)
{
    task->thread.kernel_id = id;
    return hash_map_put_pointer(&schedule->by_kernel_id, id, task);
}

void task_set_name(struct task *task, const char *name)
{
    if (name)
        memcpy(task->thread.name, name, TASK_NAME_SIZE);
}

struct pevkit_error *task_with_tid(struct schedule *schedule, uint32_t pid, uint32_t tid,
                                   struct task **task)
{
    if (!(*task = find_alive(&schedule->by_tid, tid))) {
        TRY(add_task(schedule, task));
        TRY(set_tid(schedule, *task, tid));
    }
    (*task)->thread.pid = pid;
    return NULL;
}

struct pevkit_error *task_with_kernel_id(struct schedule *schedule, uint32_t id, struct task **task)
{
    *task = id ? find_alive(&schedule->by_kernel_id, id) : &schedule->idle;
    if (*task)
        return NULL;
    bool same_ids = schedule->pid_namespace == NAMESPACE_ROOT;
    if (!same_ids || !(*task = find_alive(&schedule->by_tid, id))) {
        TRY(add_task(schedule, task));
        if (same_ids)
            TRY(set_tid(schedule, *task, id));
    }
    return set_kernel_id(schedule, *task, id);
}

/* A thread that execs takes its leader's ids, and leaves its own to the dying leader. */
static struct pevkit_error *take_leaders_ids(struct schedule *schedule, struct task *task,
                                             uint32_t leaders_kernel_id)
{
    struct schedule_thread own = task->thread;
    struct task *leader = find_alive(&schedule->by_tid, own.pid);
    if (id_is_visible(leaders_kernel_id)) {
        if (leader && id_is_visible(own.kernel_id))
            TRY(hash_map_put_pointer(&schedule->by_kernel_id, own.kernel_id, leader));
        else
            hash_map_remove(&schedule->by_kernel_id, own.kernel_id);
        TRY(set_kernel_id(schedule, task, leaders_kernel_id));
    }
    hash_map_remove(&schedule->by_tid, own.tid);
    return set_tid(schedule, task, own.pid);
}

/* No record marks that moment, but the thread is running then, so it shows on its CPU. */
static bool has_become_leader(const struct cpu *cpu, const struct pevkit_record *record)
{
    const struct task *task = cpu ? cpu->current : NULL;
    return task && cpu->loss_time <= cpu->since && id_is_visible(record->tid) &&
           record->tid == record->pid && task->thread.pid == record->pid &&
           task->thread.tid != record->tid;
}

/* The leader's last switch may come first, under the id of the thread that replaces it. */
static bool is_deposed_leader(const struct cpu *cpu, const struct task *successor,
                              const struct pevkit_record *record)
{
    const struct task *leader = cpu ? cpu->current : NULL;
    return leader && leader != successor && cpu->loss_time <= cpu->since &&
           id_is_visible(leader->thread.tid) && leader->thread.tid == successor->thread.pid &&
           successor->open.cpu != record->cpu && successor->open.state == SCHEDULE_RUNNING;
}

/* Until the link, a task may have been known twice: by its name record, and by tracepoints. */
static struct pevkit_error *link_ids(struct schedule *schedule, struct task *task,
                                     const struct pevkit_record *record)
{
    struct task *twin = find_alive(&schedule->by_tid, record->tid);
    if (twin && twin != task && twin->open.state == SCHEDULE_UNRECORDED) {
        task->thread.is_target |= twin->thread.is_target;
        twin->open.state = SCHEDULE_ABSENT;
    }
    task->thread.pid = record->pid;
    return set_tid(schedule, task, record->tid);
}

struct pevkit_error *task_behind_record(struct schedule *schedule, struct cpu *cpu,
                                        const struct pevkit_record *record, struct task **task)
{
    if (UNLIKELY(has_become_leader(cpu, record))) {
        const struct task *leader = hash_map_find_pointer(&schedule->by_tid, record->pid);
        TRY(take_leaders_ids(schedule, cpu->current, leader ? leader->thread.kernel_id : 0));
    }
    return task_with_tid(schedule, record->pid, record->tid, task);
}

struct pevkit_error *task_behind_tracepoint(struct schedule *schedule, struct cpu *cpu,
                                            const struct pevkit_record *record, uint32_t kernel_id,
                                            struct task **task)
{
    if (kernel_id && record->tid != PEVKIT_UNKNOWN_ID &&
        schedule->pid_namespace != NAMESPACE_NESTED)
        schedule->pid_namespace = record->tid == kernel_id ? NAMESPACE_ROOT : NAMESPACE_NESTED;
    if (UNLIKELY(has_become_leader(cpu, record)))
        TRY(take_leaders_ids(schedule, cpu->current, kernel_id));
    if (kernel_id && schedule->has_switch_records &&
        (*task = leaving_behind(schedule, record, kernel_id)))
        return set_kernel_id(schedule, *task, kernel_id);
    bool visible = kernel_id && id_is_visible(record->tid);
    if (visible && !find_alive(&schedule->by_kernel_id, kernel_id) &&
        (*task = find_alive(&schedule->by_tid, record->tid)))
        return set_kernel_id(schedule, *task, kernel_id);
    TRY(task_with_kernel_id(schedule, kernel_id, task));
    if (UNLIKELY(is_deposed_leader(cpu, *task, record))) {
        TRY(take_leaders_ids(schedule, *task, cpu->current->thread.kernel_id));
        *task = cpu->current;
    } else if (UNLIKELY(visible && (*task)->thread.pid == PEVKIT_UNKNOWN_ID)) {
        TRY(link_ids(schedule, *task, record));
    }
    return NULL;
}

struct pevkit_error *task_from_fork(struct schedule *schedule, const struct pevkit_record *record,
                                    struct task **task)
{
    struct task *earlier = find_alive(&schedule->by_tid, record->tid);
    if (earlier)
        TRY(task_vanish(schedule, earlier));
    TRY(task_with_tid(schedule, record->pid, record->tid, task));
    struct task *parent = find_alive(&schedule->by_tid, record->task.parent_tid);
    if (parent && parent != *task) {
        parent->newborn = *task;
        (*task)->thread.is_target |= parent->thread.is_target && record->misc & MARK_LIKE_PARENT;
        memcpy((*task)->thread.name, parent->thread.name, sizeof parent->thread.name);
    }
    return NULL;
}

struct pevkit_error *task_from_first_wake(struct schedule *schedule, struct task *parent,
                                          uint32_t kernel_id, struct task **task)
{
    struct task *newborn = TAKE(parent->newborn);
    struct task *left = task_leaving(schedule, kernel_id);
    if (left)
        left->exit_time = 0;
    struct task *earlier = find_alive(&schedule->by_kernel_id, kernel_id);
    if (earlier && earlier != newborn && earlier->open.state != SCHEDULE_UNRECORDED)
        TRY(task_vanish(schedule, earlier));
    /* After a loss, the fork that we remember may be an earlier one. */
    if (!newborn || task_is_gone(newborn) || id_is_visible(newborn->thread.kernel_id) ||
        (schedule->pid_namespace == NAMESPACE_ROOT && newborn->thread.tid != kernel_id))
        return task_with_kernel_id(schedule, kernel_id, task);
    *task = newborn;
    return set_kernel_id(schedule, newborn, kernel_id);
}

const struct schedule_thread *schedule_find_thread(const struct schedule *schedule, uint32_t tid)
{
    const struct task *task = find_alive(&schedule->by_tid, tid);
    return task ? &task->thread : NULL;
}
