/* What the files of the state machine share. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/vector.h"
#include "schedule/tracepoints.h"

enum {
    CPU_LIMIT = 8192,
    TURNS_KEPT = 256, /* for each CPU; who held it before them is not known */
};

struct task {
    struct schedule_thread thread; /* first, so that either pointer gives the other */
    /* The open interval. Its state is UNRECORDED until something is seen of the task. */
    struct schedule_interval open;
    uint64_t early_wake_time; /* of a wake-up that came before the switch out, or 0 */
    struct schedule_wake early_wake;
    uint32_t earlier_queue; /* the CPU that it was last moved from, at `moved_time` */
    uint64_t moved_time;
    uint64_t exit_time;   /* of its exit record; 0 without one, or once its id is another's */
    struct task *newborn; /* forked, and still without a kernel id */
    size_t holder_index;  /* scratch for schedule_find_holders() */
    bool described;       /* by pevkit at the start, so that `was_queued` can be trusted */
    bool was_queued;
};

struct turn {
    struct task *task;
    uint64_t start, end;
};

struct cpu {
    uint32_t number;
    struct task *current; /* NULL if unknown */
    uint64_t since;       /* when that last changed */
    uint64_t loss_time;
    size_t turn_count;
    struct turn turns[TURNS_KEPT];
};

struct schedule {
    schedule_visitor *visit;
    void *context;
    struct schedule_totals totals;
    VECTOR(struct tracepoint_layout) layouts; /* by event index */
    bool has_switch_records;
    bool has_switch_tracepoint;
    bool has_waking;
    bool all_are_targets;
    uint64_t break_time;         /* when the latest break was found */
    uint64_t loss_time;          /* of the latest loss */
    uint64_t unplaced_loss_time; /* and of the latest on an unknown CPU */

    struct arena storage;
    VECTOR(struct task *) tasks;
    VECTOR(struct cpu *) cpus;
    struct task idle;
    struct hash_map by_tid;
    struct hash_map by_kernel_id;
    enum {
        NAMESPACE_UNKNOWN,
        NAMESPACE_ROOT,
        NAMESPACE_NESTED
    } pid_namespace;
    struct cpu_holder holders[2 * TURNS_KEPT];
};

static inline bool task_is_gone(const struct task *task)
{
    return task->open.state == SCHEDULE_ABSENT;
}

/* A task outside the recorder's namespace has the id 0, and one that has been reaped, -1. */
static inline bool id_is_visible(uint32_t id)
{
    return id != 0 && id != PEVKIT_UNKNOWN_ID;
}

/* identity.c. The first two add a task if none alive has the id. */
MUST_USE struct pevkit_error *task_with_tid(struct schedule *schedule, uint32_t pid, uint32_t tid,
                                            struct task **task);
MUST_USE struct pevkit_error *task_with_kernel_id(struct schedule *schedule, uint32_t id,
                                                  struct task **task);
/* One that has had its exit record and may still be on its way out, or NULL. */
struct task *task_leaving(const struct schedule *schedule, uint32_t kernel_id);
struct task *task_leaving_with_tid(const struct schedule *schedule, uint32_t pid, uint32_t tid);
/* The task in whose context a tracepoint fired, whose ids the sample links. It may be leaving. */
MUST_USE struct pevkit_error *task_behind_tracepoint(struct schedule *schedule, struct cpu *cpu,
                                                     const struct pevkit_record *record,
                                                     uint32_t kernel_id, struct task **task);
/* The same for a record that has only a tid. */
MUST_USE struct pevkit_error *task_behind_record(struct schedule *schedule, struct cpu *cpu,
                                                 const struct pevkit_record *record,
                                                 struct task **task);
MUST_USE struct pevkit_error *
task_from_fork(struct schedule *schedule, const struct pevkit_record *record, struct task **task);
/* At sched_wakeup_new. */
MUST_USE struct pevkit_error *task_from_first_wake(struct schedule *schedule, struct task *parent,
                                                   uint32_t kernel_id, struct task **task);
/* From a tracepoint: TASK_NAME_SIZE bytes, or NULL. */
void task_set_name(struct task *task, const char *name);

/* states.c. All happen at the latest record's time. `cpu` may be NULL. */
void task_begin(struct schedule *schedule, struct task *task, enum schedule_state state);
MUST_USE struct pevkit_error *task_wake(struct schedule *schedule, struct task *task,
                                        struct schedule_wake wake);
MUST_USE struct pevkit_error *task_switch_in(struct schedule *schedule, struct task *task,
                                             struct cpu *cpu);
/* For evidence that the task is running, which is a break unless we thought so already. */
MUST_USE struct pevkit_error *task_found_running(struct schedule *schedule, struct task *task,
                                                 struct cpu *cpu);
MUST_USE struct pevkit_error *task_switch_out(struct schedule *schedule, struct task *task,
                                              struct cpu *cpu, enum schedule_state state);
/* For a task whose id has gone to another, though its exit was not seen. */
MUST_USE struct pevkit_error *task_vanish(struct schedule *schedule, struct task *task);
MUST_USE struct pevkit_error *task_outlast(struct schedule *schedule, struct task *task);

static inline struct cpu *schedule_cpu(const struct schedule *schedule, uint32_t number)
{
    return number < schedule->cpus.count ? schedule->cpus.items[number] : NULL;
}
