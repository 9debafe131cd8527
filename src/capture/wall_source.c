/*
 * Switch records give every duration. Stacks come from the clock while a thread runs, and for a
 * wait from the tracepoint at its start or else from /proc while it lasts.
 */
#include "base/clock.h"
#include "base/hash_map.h"
#include "capture/quota_watch.h"
#include "capture/sampling_events.h"
#include "capture/source.h"
#include "capture/switch_stacks.h"
#include "capture/wait_catcher.h"
#include "kernel/task_waits.h"
#include "kernel/tasks.h"
#include "record/thread_marks.h"
#include "schedule/tracepoints.h"
#include "session/late_close.h"
#include <poll.h>

enum {
    BUSY_WAIT_MS = 1, /* about the shortest wait that /proc is sure to catch */
    QUIET_WAIT_MS = 5,
    MOST_NAMED_WAKERS = 4096, /* beyond that they are named afresh */
};

#define QUIET_AFTER_NS (200 * NS_PER_MS)
#define THINNED_WAIT_AGE_NS (4 * NS_PER_MS)

struct wall_source {
    struct source base;
    struct sampling_events events;
    struct switch_stacks stacks; /* if this user may have them */
    size_t stacks_index;
    struct wait_catcher *catcher;
    struct quota_watch quota;
    /* The next of each list, if it came too late for the last batch. */
    const struct pevkit_record *next_record;
    const struct pevkit_record *next_stack;
    struct tracepoint_layout wake_up_layout;
    bool in_pid_namespace; /* so that a wake-up's id is none of ours */
    struct hash_map named_wakers;
    uint64_t last_switch_ns;
};

static struct pevkit_error *enable(struct source *base)
{
    struct wall_source *source = (void *)base;
    quota_watch_update(&source->quota, clock_now_ns());
    if (source->stacks.list)
        TRY(pevkit_event_list_enable(source->stacks.list));
    return pevkit_event_list_enable(source->events.list);
}

static struct pevkit_error *name_outside_waker(struct wall_source *source,
                                               const struct pevkit_record *wake_up,
                                               struct recorder *recorder)
{
    if ((int32_t)wake_up->tid <= 0 || wait_catcher_knows(source->catcher, wake_up->tid) ||
        hash_map_find(&source->named_wakers, wake_up->tid))
        return NULL;
    if (source->named_wakers.count == MOST_NAMED_WAKERS)
        hash_map_deinit(&source->named_wakers);
    TRY(hash_map_put(&source->named_wakers, wake_up->tid, 1));
    struct task_status status;
    if (!task_read_status((pid_t)wake_up->tid, &status))
        return NULL;
    const struct pevkit_event_info *carrier = &source->base.events.items[0];
    struct pevkit_record name = {.type = PERF_RECORD_COMM,
                                 .misc = MARK_BYSTANDER,
                                 .event = carrier,
                                 .id = carrier->ids[0],
                                 .time = wake_up->time,
                                 .pid = wake_up->pid,
                                 .tid = wake_up->tid,
                                 .cpu = wake_up->cpu,
                                 .comm.name = status.name};
    return recorder_add(recorder, &name);
}

/* Any task may wake one of ours, so every wake-up comes. Those of other programs are not kept. */
static struct pevkit_error *add_wake_up(struct wall_source *source,
                                        const struct pevkit_record *record,
                                        struct recorder *recorder)
{
    struct tracepoint wake_up;
    if (!tracepoint_decode(&source->wake_up_layout, &record->sample, &wake_up))
        return NULL;
    if (!source->in_pid_namespace && !wait_catcher_knows(source->catcher, wake_up.task.id))
        return NULL;
    TRY(name_outside_waker(source, record, recorder));
    return recorder_add_unchanged(recorder, record);
}

static struct pevkit_error *add_record(struct wall_source *source,
                                       const struct pevkit_record *record,
                                       struct recorder *recorder)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return record->event->tracepoint_format ? add_wake_up(source, record, recorder)
                                                : recorder_add(recorder, record);
    TRY(wait_catcher_observe(source->catcher, record));
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return recorder_add(recorder, record);
    source->last_switch_ns = record->time;
    TRY(quota_watch_observe(&source->quota, record, wait_catcher_running_count(source->catcher),
                            recorder));
    return recorder_add_unchanged(recorder, record);
}

static struct pevkit_error *add_stack(struct wall_source *source,
                                      const struct pevkit_record *sample, struct recorder *recorder)
{
    struct pevkit_record record = *sample;
    record.event = &source->base.events.items[source->stacks_index];
    wait_catcher_excuse(source->catcher, record.tid);
    return recorder_add(recorder, &record);
}

/* Merges the two lists and the caught stacks, up to a time that all their rings have passed. */
static struct pevkit_error *record_until(struct wall_source *source, uint64_t horizon,
                                         struct recorder *recorder)
{
    if (!source->next_record)
        TRY(pevkit_event_list_next(source->events.list, &source->next_record));
    if (!source->next_stack && source->stacks.list)
        TRY(switch_stacks_next(&source->stacks, &source->next_stack));
    for (;;) {
        uint64_t record_time = source->next_record ? source->next_record->time : UINT64_MAX;
        uint64_t stack_time = source->next_stack ? source->next_stack->time : UINT64_MAX;
        uint64_t time = MINIMUM(record_time, stack_time);
        TRY(wait_catcher_release(source->catcher, MINIMUM(time, horizon), recorder));
        if (time >= horizon)
            return NULL;
        if (source->next_stack && stack_time == time) {
            TRY(add_stack(source, source->next_stack, recorder));
            TRY(switch_stacks_next(&source->stacks, &source->next_stack));
        } else if (source->next_record) {
            TRY(add_record(source, source->next_record, recorder));
            TRY(pevkit_event_list_next(source->events.list, &source->next_record));
        }
    }
}

static struct pevkit_error *catch_up(struct wall_source *source, struct recorder *recorder)
{
    uint64_t now = clock_now_ns();
    TRY(pevkit_event_list_catch_up(source->events.list));
    if (source->stacks.list)
        TRY(pevkit_event_list_catch_up(source->stacks.list));
    quota_watch_update(&source->quota, now);
    TRY(record_until(source, now, recorder));
    if (source->stacks.list)
        TRY(switch_stacks_ration(&source->stacks, clock_now_ns()));
    return wait_catcher_look(source->catcher, source->base.notices);
}

static struct pevkit_error *turn(struct source *base, struct recorder *recorder)
{
    struct wall_source *source = (void *)base;
    TRY(catch_up(source, recorder));
    bool is_quiet = clock_now_ns() > source->last_switch_ns + QUIET_AFTER_NS;
    struct pollfd session = {.fd = pevkit_session_fd(base->session), .events = POLLIN};
    poll(&session, 1, is_quiet ? QUIET_WAIT_MS : BUSY_WAIT_MS);
    return NULL;
}

static struct pevkit_error *disable(struct source *base)
{
    struct wall_source *source = (void *)base;
    base->end_ns = clock_now_ns();
    if (source->stacks.list)
        TRY(pevkit_event_list_disable(source->stacks.list));
    return pevkit_event_list_disable(source->events.list);
}

static struct pevkit_error *drain(struct source *base, struct recorder *recorder)
{
    struct wall_source *source = (void *)base;
    quota_watch_update(&source->quota, clock_now_ns());
    TRY(record_until(source, base->end_ns, recorder));
    /* Past that moment the events stopped one by one, so only the losses are still of use. */
    while (source->next_record) {
        if (source->next_record->type == PERF_RECORD_LOST)
            TRY(recorder_add(recorder, source->next_record));
        TRY(pevkit_event_list_next(source->events.list, &source->next_record));
    }
    TRY(notices_add_all(base->notices, pevkit_event_list_notices(source->events.list)));
    return quota_watch_explain(&source->quota, base->notices);
}

static void deinit(struct source *base)
{
    struct wall_source *source = (void *)base;
    if (base->close_in_background) {
        event_list_destroy_without_waiting(TAKE(source->stacks.list));
        event_list_destroy_without_waiting(TAKE(source->events.list));
    }
    sampling_events_deinit(&source->events);
    switch_stacks_deinit(&source->stacks);
    wait_catcher_destroy(source->catcher);
    hash_map_deinit(&source->named_wakers);
}

static struct pevkit_error *open_events(struct wall_source *source,
                                        struct pevkit_capture_options options)
{
    struct source *base = &source->base;
    AUTO(pevkit_error)
    struct pevkit_error *refusal = switch_stacks_open(&source->stacks, base->session, &options);
    if (refusal)
        switch_stacks_deinit(&source->stacks);
    options.events = (const char *const[]){"cpu-clock", "sched:sched_waking"};
    options.event_count = refusal ? 1 : 2;
    TRY(sampling_events_open(&source->events, base->session, &options, base->notices));
    if (!refusal) {
        source->wake_up_layout =
            tracepoint_layout_of(pevkit_event_info(pevkit_event_list_get(source->events.list, 1)));
        source->in_pid_namespace = !task_ids_are_the_kernels();
        return NULL;
    }
    enum pevkit_error_kind kind = pevkit_error_kind(refusal);
    return notices_add(
        base->notices, PEVKIT_NOTICE_OTHER_METHOD,
        "without the scheduler's tracepoints (%s), blocked time includes the wait for a CPU after "
        "each wake-up, disk waits look like any other, wakers are unknown, and preemptions and "
        "most "
        "waits under 1 ms have no stack",
        kind == PEVKIT_ERROR_PERMISSION ? "they need root" : pevkit_error_message(refusal));
}

static struct pevkit_error *add_event(struct source *base, const struct pevkit_event_info *event)
{
    TRY(vector_push(&base->events, *event));
    vector_last(&base->events).index = base->events.count - 1;
    return NULL;
}

struct pevkit_error *wall_source_open(struct pevkit_session *session,
                                      const struct pevkit_capture_options *options,
                                      struct pevkit_notices *notices, struct source **opened)
{
    static const struct source_methods methods = {enable, turn, disable, drain, deinit};
    struct wall_source *source = calloc(1, sizeof *source);
    TRY_ALLOC(source);
    struct source *base = *opened = &source->base;
    *base = (struct source){.methods = &methods, .session = session, .notices = notices};
    TRY(open_events(source, *options));
    for (const struct pevkit_event *event;
         (event = pevkit_event_list_get(source->events.list, base->events.count));)
        TRY(add_event(base, pevkit_event_info(event)));
    source->stacks_index = base->events.count;
    if (source->stacks.list)
        TRY(add_event(base, pevkit_event_info(source->stacks.event)));
    TRY(wait_catcher_create(base->events.count, sampling_own_copy_size(options),
                            source->stacks.list ? THINNED_WAIT_AGE_NS : 0, &source->catcher));
    TRY(add_event(base, wait_catcher_event(source->catcher)));
    quota_watch_init(&source->quota, session, base->events.count);
    return add_event(base, &source->quota.event.info);
}
