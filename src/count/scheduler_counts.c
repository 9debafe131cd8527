#include "count/scheduler_counts.h"

#include "base/hash_map.h"
#include "kernel/thread_schedule.h"
#include "session/event_list.h"

#define NO_CPU UINT32_MAX

struct part_totals {
    uint64_t switches;
    uint64_t migrations;
};

struct scheduler_counts {
    pid_t own_thread;               /* or 0 */
    struct pevkit_event_list *list; /* or else this */
    struct hash_map threads;        /* a live tid to its part and last CPU, as a key pair */
    struct part_totals *totals;
    bool lost_records;
};

DEFINE_AUTO_POINTER(scheduler_counts)

enum scheduler_count scheduler_count_of(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return SCHEDULER_SWITCHES;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_MIGRATIONS)
        return SCHEDULER_MIGRATIONS;
    return SCHEDULER_NONE;
}

static struct pevkit_error *open_switch_records(struct scheduler_counts *counts,
                                                struct pevkit_session *session, bool from_exec)
{
    struct pevkit_event *event;
    TRY(pevkit_event_list_create(&counts->list));
    TRY(pevkit_event_list_add(counts->list, "dummy:u", &event));
    pevkit_event_attr(event)->context_switch = 1;
    struct pevkit_open_options options = {
        .size = sizeof options, .enable_on_exec = from_exec, .drain_in_background = true};
    TRY(pevkit_event_list_open(counts->list, session, &options));
    TRY(pevkit_event_list_map(counts->list, 0));
    return pevkit_event_list_enable(counts->list);
}

struct pevkit_error *scheduler_counts_create(struct pevkit_session *session,
                                             const struct pevkit_set_part *parts, size_t part_count,
                                             bool from_exec, struct scheduler_counts **counts)
{
    AUTO(scheduler_counts) struct scheduler_counts *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    if (session) {
        TRY_ALLOC(created->totals = calloc(part_count, sizeof *created->totals));
        for (uint32_t i = 0; i < part_count; i++)
            TRY(hash_map_put(&created->threads, (uint32_t)parts[i].tid, hash_key_pair(i, NO_CPU)));
        TRY(open_switch_records(created, session, from_exec));
    } else {
        created->own_thread = parts[0].tid;
    }
    *counts = TAKE(created);
    return NULL;
}

void scheduler_counts_destroy(struct scheduler_counts *counts)
{
    if (!counts)
        return;
    pevkit_event_list_destroy(counts->list);
    hash_map_deinit(&counts->threads);
    free(counts->totals);
    free(counts);
}

/* A thread that started while we attached has no known creator, and goes to the first part. */
static uint32_t part_of(const struct scheduler_counts *counts, uint32_t tid)
{
    const struct hash_entry *thread = hash_map_find(&counts->threads, tid);
    return thread ? (uint32_t)(thread->value >> 32) : 0;
}

static struct pevkit_error *count_switch(struct scheduler_counts *counts,
                                         const struct pevkit_record *record)
{
    const struct hash_entry *thread = hash_map_find(&counts->threads, record->tid);
    uint32_t last_cpu = thread ? (uint32_t)thread->value : NO_CPU;
    uint32_t part = part_of(counts, record->tid);
    counts->totals[part].switches += record->context_switch.out;
    counts->totals[part].migrations += last_cpu != NO_CPU && last_cpu != record->cpu;
    if (last_cpu == record->cpu)
        return NULL;
    return hash_map_put(&counts->threads, record->tid, hash_key_pair(part, record->cpu));
}

static struct pevkit_error *take_record(struct scheduler_counts *counts,
                                        const struct pevkit_record *record)
{
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        return count_switch(counts, record);
    case PERF_RECORD_FORK:
        if (hash_map_find(&counts->threads, record->tid))
            return NULL;
        return hash_map_put(&counts->threads, record->tid,
                            hash_key_pair(part_of(counts, record->task.parent_tid), NO_CPU));
    case PERF_RECORD_EXIT:
        hash_map_remove(&counts->threads, record->tid);
        return NULL;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        counts->lost_records = true;
        return NULL;
    default:
        return NULL;
    }
}

struct pevkit_error *scheduler_counts_update(struct scheduler_counts *counts)
{
    if (!counts->list)
        return NULL;
    TRY(pevkit_event_list_catch_up(counts->list));
    for (;;) {
        const struct pevkit_record *record;
        TRY(pevkit_event_list_next(counts->list, &record));
        if (!record)
            return NULL;
        TRY(take_record(counts, record));
    }
}

struct pevkit_error *scheduler_counts_gaps(const struct scheduler_counts *counts,
                                           struct pevkit_notices *notices, bool *lost_command)
{
    *lost_command = counts->list && counts->list->execs.lost_command;
    if (!counts->list)
        return NULL;
    vector_for_each(notice, &counts->list->notices.list)
        if (notice->kind == PEVKIT_NOTICE_INCOMPLETE)
            TRY(notices_add(notices, notice->kind, "%s", notice->text));
    return NULL;
}

bool scheduler_counts_get(const struct scheduler_counts *counts, size_t part,
                          enum scheduler_count which, uint64_t *total)
{
    bool switches = which == SCHEDULER_SWITCHES;
    if (counts->own_thread)
        return (switches ? thread_read_switches : thread_read_migrations)(counts->own_thread,
                                                                          total);
    *total = switches ? counts->totals[part].switches : counts->totals[part].migrations;
    return !counts->lost_records;
}
