/* Turns each record into changes of state. */
#include "record/thread_marks.h"
#include "schedule/machine.h"

struct pevkit_error *schedule_create(schedule_visitor *visit, void *context,
                                     struct schedule **schedule)
{
    TRY_ALLOC(*schedule = calloc(1, sizeof **schedule));
    (*schedule)->visit = visit;
    (*schedule)->context = context;
    return NULL;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    vector_deinit(&schedule->layouts);
    vector_deinit(&schedule->tasks);
    vector_deinit(&schedule->cpus);
    hash_map_deinit(&schedule->by_tid);
    hash_map_deinit(&schedule->by_kernel_id);
    arena_deinit(&schedule->storage);
    free(schedule);
}

struct pevkit_error *schedule_add_event(struct schedule *schedule,
                                        const struct pevkit_event_info *event)
{
    struct tracepoint_layout layout = tracepoint_layout_of(event);
    TRY(vector_extend_to(&schedule->layouts, event->index + 1));
    schedule->layouts.items[event->index] = layout;
    schedule->has_switch_records |= event->attr->context_switch;
    schedule->has_switch_tracepoint |= layout.kind == TRACEPOINT_SWITCH;
    schedule->has_waking |= layout.kind == TRACEPOINT_WAKING;
    struct schedule_totals *totals = &schedule->totals;
    totals->has_wakeups |= layout.kind == TRACEPOINT_WAKING || layout.kind == TRACEPOINT_WAKEUP;
    totals->has_switches = schedule->has_switch_records || schedule->has_switch_tracepoint;
    totals->sees_every_task = schedule->has_switch_tracepoint && !schedule->has_switch_records;
    return NULL;
}

const struct schedule_totals *schedule_totals(const struct schedule *schedule)
{
    return &schedule->totals;
}

/* Gives NULL for a record that does not say. */
static struct pevkit_error *find_cpu(struct schedule *schedule, uint32_t number, struct cpu **cpu)
{
    if ((*cpu = schedule_cpu(schedule, number)) || number == PEVKIT_UNKNOWN_ID)
        return NULL;
    if (number >= CPU_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "a record is from CPU %u, and the limit is %d CPUs",
                         number, CPU_LIMIT);
    TRY(vector_extend_to(&schedule->cpus, number + 1));
    TRY_ALLOC(*cpu = arena_allocate(&schedule->storage, sizeof **cpu));
    (*cpu)->number = number;
    schedule->cpus.items[number] = *cpu;
    return NULL;
}

/* With switch records, a tracepoint's other tasks matter only if we follow them. NULL if not. */
static struct pevkit_error *find_traced(struct schedule *schedule, struct traced_task traced,
                                        struct task **task)
{
    *task = NULL;
    if (!traced.id || (schedule->has_switch_records && task_leaving(schedule, traced.id)))
        return NULL;
    TRY(task_with_kernel_id(schedule, traced.id, task));
    task_set_name(*task, traced.name);
    if (!schedule->totals.sees_every_task && !(*task)->thread.is_target)
        *task = NULL;
    return NULL;
}

static struct pevkit_error *add_traced_switch(struct schedule *schedule, struct cpu *cpu,
                                              struct task *task, const struct tracepoint *traced)
{
    task_set_name(task, traced->task.name);
    if (schedule->totals.sees_every_task || task->open.state != SCHEDULE_BLOCKED)
        task->open.sleep = traced->sleep;
    if (!schedule->totals.sees_every_task)
        return NULL;
    TRY(task_switch_out(schedule, task, cpu, traced->state));
    struct task *next;
    TRY(find_traced(schedule, traced->next, &next));
    return task_switch_in(schedule, next ?: &schedule->idle, cpu);
}

static struct schedule_wake wake_by(const struct schedule *schedule, const struct task *current,
                                    enum wake_source context, const struct cpu *cpu)
{
    if (context == WAKE_INTERRUPT || current == &schedule->idle)
        return (struct schedule_wake){WAKE_INTERRUPT, NULL, cpu->number};
    return (struct schedule_wake){context, &current->thread, cpu->number};
}

static struct pevkit_error *add_first_wake(struct schedule *schedule, struct cpu *cpu,
                                           struct task *parent, const struct tracepoint *traced)
{
    if (!traced->task.id)
        return NULL;
    struct task *task;
    TRY(task_from_first_wake(schedule, parent, traced->task.id, &task));
    task_set_name(task, traced->task.name);
    if (schedule->totals.sees_every_task && task->open.state == SCHEDULE_UNRECORDED)
        task_begin(schedule, task, SCHEDULE_RUNNABLE);
    if (task->open.state == SCHEDULE_RUNNABLE)
        task->open.wake = wake_by(schedule, parent, traced->context, cpu);
    return NULL;
}

static void mark_sampled(struct schedule *schedule, uint32_t tid)
{
    struct task *task = hash_map_find_pointer(&schedule->by_tid, tid);
    if (task)
        task->thread.is_target = true;
}

static struct pevkit_error *add_sample(struct schedule *schedule, struct cpu *cpu,
                                       const struct pevkit_record *record)
{
    if (!cpu || record->event->index >= schedule->layouts.count)
        return NULL;
    const struct tracepoint_layout *layout = &schedule->layouts.items[record->event->index];
    struct tracepoint traced;
    if (layout->kind == TRACEPOINT_OTHER && !record->event->tracepoint_format &&
        schedule->totals.sees_every_task)
        mark_sampled(schedule, record->tid);
    if (layout->kind == TRACEPOINT_OTHER || !tracepoint_decode(layout, &record->sample, &traced) ||
        (layout->kind == TRACEPOINT_WAKEUP && schedule->has_waking))
        return NULL;
    struct task *current;
    TRY(task_behind_tracepoint(schedule, cpu, record, traced.current_id, &current));
    if (schedule->totals.sees_every_task)
        TRY(task_found_running(schedule, current, cpu));
    if (layout->kind == TRACEPOINT_SWITCH)
        return add_traced_switch(schedule, cpu, current, &traced);
    if (layout->kind == TRACEPOINT_WAKEUP_NEW)
        return add_first_wake(schedule, cpu, current, &traced);
    struct task *task;
    TRY(find_traced(schedule, traced.task, &task));
    if (!task)
        return NULL;
    if (layout->kind != TRACEPOINT_MIGRATE)
        return task_wake(schedule, task, wake_by(schedule, current, traced.context, cpu));
    task->earlier_queue = traced.cpu;
    task->moved_time = schedule->totals.end;
    return NULL;
}

static struct pevkit_error *add_switch_record(struct schedule *schedule, struct cpu *cpu,
                                              const struct pevkit_record *record)
{
    const struct task *known = hash_map_find_pointer(&schedule->by_tid, record->tid);
    /* System-wide, a task goes on switching for a moment after its exit record. */
    if (known && task_is_gone(known) && !(cpu && cpu->current))
        return NULL;
    struct task *task;
    if (!record->context_switch.out) {
        TRY(task_with_tid(schedule, record->pid, record->tid, &task));
        task->thread.is_target = true;
        if (cpu && cpu->current && cpu->current != task)
            TRY(task_found_running(schedule, task, cpu));
        else
            TRY(task_switch_in(schedule, task, cpu));
        return NULL;
    }
    TRY(task_behind_record(schedule, cpu, record, &task));
    task->thread.is_target = true;
    TRY(task_found_running(schedule, task, cpu));
    return task_switch_out(schedule, task, cpu,
                           record->context_switch.preempted ? SCHEDULE_RUNNABLE : SCHEDULE_BLOCKED);
}

static struct pevkit_error *add_name(struct schedule *schedule, struct cpu *cpu,
                                     const struct pevkit_record *record)
{
    /* The recorder names each waker that it does not follow, and so also one that has exited. */
    if (record->misc & MARK_BYSTANDER && task_leaving_with_tid(schedule, record->pid, record->tid))
        return NULL;
    struct task *task;
    TRY(task_behind_record(schedule, record->comm.exec ? cpu : NULL, record, &task));
    strncpy(task->thread.name, record->comm.name, TASK_NAME_SIZE - 1);
    /* perf's descriptions have no time, and it traces the scheduler only system-wide. */
    schedule->all_are_targets |=
        schedule->totals.sees_every_task && (!record->time || record->misc & MARK_WHOLE_SYSTEM);
    task->thread.is_target |= !(record->misc & MARK_BYSTANDER);
    if (task->open.state != SCHEDULE_UNRECORDED || !record->time)
        return NULL;
    if (!record->comm.exec) {
        task->described = true;
        task->was_queued |= (record->misc & MARK_QUEUED) != 0;
    } else if (schedule->has_switch_records && task->thread.is_target && !task->described) {
        /* A command's events start at its exec. */
        task_begin(schedule, task, SCHEDULE_RUNNING);
        task->open.cpu = record->cpu;
        if (cpu) {
            cpu->current = task;
            cpu->since = schedule->totals.end;
        }
    }
    return NULL;
}

static struct pevkit_error *add_fork(struct schedule *schedule, const struct pevkit_record *record)
{
    /* perf describes the tasks that exist with forks that have no time. */
    if (!record->time)
        return NULL;
    struct task *task;
    TRY(task_from_fork(schedule, record, &task));
    /* Otherwise it becomes a target with its first name or switch record, if it has any. */
    task->thread.is_target |=
        !(record->misc & MARK_BYSTANDER) &&
        (schedule->totals.sees_every_task || (record->event && record->event->attr->inherit));
    if (schedule->has_switch_records)
        task_begin(schedule, task, SCHEDULE_RUNNABLE);
    return NULL;
}

/* The last record of a task's own events. The tracepoints go on until its last switch. */
static struct pevkit_error *add_exit(struct schedule *schedule, struct cpu *cpu,
                                     const struct pevkit_record *record)
{
    if (!schedule->has_switch_records || !schedule_find_thread(schedule, record->tid))
        return NULL;
    struct task *task;
    TRY(task_behind_record(schedule, cpu, record, &task));
    task->exit_time = schedule->totals.end;
    if (!task->thread.is_target)
        return task_vanish(schedule, task);
    TRY(task_found_running(schedule, task, cpu));
    return task_switch_out(schedule, task, cpu, SCHEDULE_ABSENT);
}

static void add_loss(struct schedule *schedule, struct cpu *cpu, uint64_t count)
{
    schedule->totals.lost_records += count;
    if (!count)
        return;
    schedule->loss_time = schedule->totals.end;
    *(cpu ? &cpu->loss_time : &schedule->unplaced_loss_time) = schedule->totals.end;
}

struct pevkit_error *schedule_add(struct schedule *schedule, const struct pevkit_record *record)
{
    struct schedule_totals *totals = &schedule->totals;
    if (!totals->has_switches)
        return NULL;
    /* Tracepoints may be enabled long after the event that carries the other records. */
    if (!totals->sees_every_task || record->type == PERF_RECORD_SAMPLE ||
        record->type == PERF_RECORD_LOST) {
        totals->start = totals->start ?: record->time;
        totals->end = MAXIMUM(totals->end, record->time);
    }
    struct cpu *cpu;
    TRY(find_cpu(schedule, record->cpu, &cpu));
    if (record->type == PERF_RECORD_SAMPLE)
        return add_sample(schedule, cpu, record);
    if (record->type == PERF_RECORD_LOST)
        add_loss(schedule, cpu, record->lost.count);
    if (!id_is_visible(record->tid))
        return NULL;
    switch (record->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return schedule->has_switch_records ? add_switch_record(schedule, cpu, record) : NULL;
    case PERF_RECORD_COMM:
        return add_name(schedule, cpu, record);
    case PERF_RECORD_FORK:
        return add_fork(schedule, record);
    case PERF_RECORD_EXIT:
        return add_exit(schedule, cpu, record);
    default:
        return NULL;
    }
}

struct pevkit_error *schedule_finish(struct schedule *schedule)
{
    vector_for_each(task, &schedule->tasks)
        TRY(task_outlast(schedule, *task));
    return NULL;
}
