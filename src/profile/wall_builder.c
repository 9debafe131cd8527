#include "profile/wall_builder.h"

#include "base/text.h"
#include "profile/wall_events.h"
#include "profile/wall_ledger.h"
#include "record/layout.h"
#include "schedule/tracepoints.h"

enum event_role {
    ROLE_NONE,
    ROLE_CLOCK,
    ROLE_WAKE_UP,
    ROLE_WAIT_STACK,
    ROLE_QUOTA,
    ROLE_RUNNABLE_TIME,
    ROLE_BLOCKED_TIME,
    ROLE_STOPPED_TIME,
};

struct current_wait {
    struct placed_stack stack;
    bool has_stack;
};

struct wall_builder {
    struct wall_ledger ledger;
    struct replay *replay;
    struct schedule *schedule;
    VECTOR(enum event_role) roles; /* by event */
    bool has_clock;
    bool has_timed_waits;
    bool was_asked_for;
    VECTOR(struct current_wait) waits; /* by the schedule's serial */
    VECTOR(struct time_range) over_quota;
    VECTOR(struct profile_moment) moments; /* with pieces for entries */
    struct time_range span;
};

static bool has_switches(const struct wall_builder *wall)
{
    const struct schedule_totals *totals = schedule_totals(wall->schedule);
    return totals->has_switches && !totals->sees_every_task;
}

static uint64_t time_over_quota(const struct wall_builder *wall,
                                const struct schedule_interval *interval)
{
    uint64_t time = 0;
    for (size_t i = wall->over_quota.count; i-- > 0;) {
        struct time_range held = wall->over_quota.items[i];
        if (held.stop <= interval->start)
            break;
        time += sample_filter_time_within(&wall->ledger.profile->settings.filter,
                                          MAXIMUM(held.start, interval->start),
                                          MINIMUM(held.stop, interval->end));
    }
    return time;
}

static enum wall_kind kind_of(const struct schedule_interval *interval)
{
    switch (interval->state) {
    case SCHEDULE_RUNNING:
        return WALL_RUNNING;
    case SCHEDULE_BLOCKED:
        return WALL_BLOCKED;
    case SCHEDULE_RUNNABLE:
        return interval->before == SCHEDULE_ABSENT    ? WALL_STARTING
               : interval->before == SCHEDULE_BLOCKED ? WALL_WOKEN
                                                      : WALL_PREEMPTED;
    default:
        return WALL_UNACCOUNTED;
    }
}

static struct pevkit_error *name_waker(struct wall_builder *wall, struct schedule_wake wake,
                                       const char **name)
{
    *name = wake.source == WAKE_INTERRUPT ? "an interrupt" : NULL;
    if (!wake.waker)
        return NULL;
    /* Only a measured thread is likely to have raised the soft interrupt that ran on its time. */
    if (wake.source == WAKE_SOFT_INTERRUPT && !wake.waker->is_target) {
        *name = "a soft interrupt";
        return NULL;
    }
    struct thread_identity waker = {.name = wake.waker->name};
    if (!*waker.name)
        TRY(tracker_thread(wall->replay->tracker, wake.waker->pid, wake.waker->tid, &waker));
    return profile_keep(wall->ledger.profile, waker.name ?: "another task", name);
}

static struct pevkit_error *add_time(struct wall_builder *wall,
                                     const struct schedule_interval *interval,
                                     struct current_wait wait, uint64_t time)
{
    struct wall_ledger *ledger = &wall->ledger;
    struct thread_identity thread;
    TRY(tracker_thread(wall->replay->tracker, interval->thread->pid, interval->thread->tid,
                       &thread));
    enum wall_kind kind = kind_of(interval);
    struct wall_piece piece = {.stack = wait.stack,
                               .has_stack = wait.has_stack && kind != WALL_RUNNING &&
                                            kind != WALL_UNACCOUNTED};
    if (!piece.has_stack)
        TRY(profile_builder_place(ledger->builder, &thread,
                                  &(struct sample_stack){.end = STACK_NOT_RECORDED}, &piece.stack));
    if (kind == WALL_BLOCKED) {
        piece.sleep = interval->sleep;
        TRY(name_waker(wall, interval->wake, &piece.waker));
    }
    uint64_t length = interval->end - interval->start;
    uint64_t held = interval->state == SCHEDULE_RUNNABLE ? time_over_quota(wall, interval) : 0;
    held = MINIMUM(held, time);
    uint32_t id = NO_ID;
    piece.tally = (struct tally){1, time - held};
    if (held < time)
        TRY(wall_ledger_add(ledger, thread.serial, kind, length, piece, &id));
    piece.tally.weight = held;
    if (held)
        TRY(wall_ledger_add(ledger, thread.serial, WALL_OVER_QUOTA, length, piece, &id));
    if (!ledger->profile->settings.with_timeline || kind == WALL_RUNNING ||
        piece.stack.thread == NO_ID)
        return NULL;
    return vector_push(&wall->moments,
                       (struct profile_moment){interval->start, length, length, id, interval->cpu});
}

static struct pevkit_error *add_interval(void *context, const struct schedule_interval *interval)
{
    struct wall_builder *wall = context;
    const struct schedule_thread *thread = interval->thread;
    TRY(vector_extend_to(&wall->waits, (size_t)thread->serial + 1));
    struct current_wait wait = wall->waits.items[thread->serial];
    if (interval->after == SCHEDULE_RUNNING)
        wall->waits.items[thread->serial].has_stack = false;
    uint64_t time = sample_filter_time_within(&wall->ledger.profile->settings.filter,
                                              interval->start, interval->end);
    if (!time || !thread->is_target || thread->pid == PEVKIT_UNKNOWN_ID)
        return NULL;
    return add_time(wall, interval, wait, time);
}

struct pevkit_error *wall_builder_create(struct pevkit_profile *profile,
                                         struct profile_builder *builder, struct replay *replay,
                                         struct wall_builder **wall)
{
    AUTO(wall_builder) struct wall_builder *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->ledger = (struct wall_ledger){.profile = profile, .builder = builder};
    created->replay = replay;
    TRY(schedule_create(add_interval, created, &created->schedule));
    *wall = TAKE(created);
    return NULL;
}

void wall_builder_destroy(struct wall_builder *wall)
{
    if (!wall)
        return;
    wall_ledger_deinit(&wall->ledger);
    schedule_destroy(wall->schedule);
    vector_deinit(&wall->roles);
    vector_deinit(&wall->waits);
    vector_deinit(&wall->over_quota);
    vector_deinit(&wall->moments);
    free(wall);
}

static enum event_role role_of(const struct pevkit_event_info *event)
{
    static const char *const names[] = {[ROLE_WAIT_STACK] = WAIT_STACK_EVENT,
                                        [ROLE_QUOTA] = CPU_QUOTA_EVENT,
                                        [ROLE_RUNNABLE_TIME] = RUNNABLE_TIME_EVENT,
                                        [ROLE_BLOCKED_TIME] = BLOCKED_TIME_EVENT,
                                        [ROLE_STOPPED_TIME] = STOPPED_TIME_EVENT};
    for (enum event_role role = ROLE_WAIT_STACK; role < COUNT_OF(names); role++)
        if (text_equal(event->name, names[role]))
            return role;
    enum tracepoint_kind kind = tracepoint_layout_of(event).kind;
    if (kind == TRACEPOINT_SWITCH && (event->attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return ROLE_WAIT_STACK;
    if (kind != TRACEPOINT_OTHER)
        return ROLE_WAKE_UP;
    return attr_is_clock(event->attr) ? ROLE_CLOCK : ROLE_NONE;
}

/* A pipe's events are known only once its first record has been read. */
static struct pevkit_error *learn_events(struct wall_builder *wall)
{
    for (const struct pevkit_event_info *event;
         (event = pevkit_recording_event(wall->replay->recording, wall->roles.count));) {
        enum event_role role = role_of(event);
        if (role == ROLE_CLOCK && wall->has_clock)
            role = ROLE_NONE;
        if (role == ROLE_CLOCK)
            wall->ledger.samples_all_running = !event->attr->exclude_kernel;
        bool is_made_up = role >= ROLE_WAIT_STACK && !event->tracepoint_format;
        wall->has_clock |= role == ROLE_CLOCK;
        wall->has_timed_waits |= role == ROLE_BLOCKED_TIME;
        wall->was_asked_for |= is_made_up;
        wall->ledger.samples_all_waits |= role == ROLE_WAIT_STACK && !is_made_up;
        TRY(vector_push(&wall->roles, role));
        TRY(schedule_add_event(wall->schedule, event));
    }
    return NULL;
}

/* Every wait ends in the scheduler, so filters take the place where the program entered it. */
static void trim_for_filters(const struct sample_filter *filter, struct sample_stack *stack)
{
    if ((!filter->modules.list.count && !filter->functions.list.count) ||
        stack->count == stack->kernel_count)
        return;
    stack->frames += stack->kernel_count;
    stack->count -= stack->kernel_count;
    stack->kernel_count = 0;
}

static struct pevkit_error *place_sample(struct wall_builder *wall,
                                         const struct pevkit_record *record, bool is_wait,
                                         struct thread_identity *thread,
                                         struct placed_stack *placed)
{
    struct sample_stack stack = {.end = STACK_NOT_RECORDED};
    TRY(tracker_thread(wall->replay->tracker, record->pid, record->tid, thread));
    if (record->sample.ip)
        TRY(tracker_sample_stack(wall->replay->tracker, record, &stack));
    if (is_wait)
        trim_for_filters(&wall->ledger.profile->settings.filter, &stack);
    return profile_builder_place(wall->ledger.builder, thread, &stack, placed);
}

static struct pevkit_error *note_wait_stack(struct wall_builder *wall,
                                            const struct pevkit_record *record)
{
    const struct schedule_thread *waiter = schedule_find_thread(wall->schedule, record->tid);
    if (!waiter)
        return NULL;
    TRY(vector_extend_to(&wall->waits, (size_t)waiter->serial + 1));
    struct current_wait *wait = &wall->waits.items[waiter->serial];
    wait->has_stack = true;
    return place_sample(wall, record, true, &(struct thread_identity){0}, &wait->stack);
}

/* For a sample whose period is time. */
static struct pevkit_error *add_period(struct wall_builder *wall,
                                       const struct pevkit_record *record, enum wall_kind kind)
{
    struct wall_ledger *ledger = &wall->ledger;
    if (!sample_filter_keeps_time(&ledger->profile->settings.filter, record->time))
        return NULL;
    struct thread_identity thread;
    struct wall_piece piece = {.has_stack = record->sample.ip != 0,
                               .tally = {1, record->sample.period}};
    uint32_t id;
    TRY(place_sample(wall, record, kind != WALL_RUNNING, &thread, &piece.stack));
    TRY(wall_ledger_add(ledger, thread.serial, kind, UINT64_MAX, piece, &id));
    uint64_t period = record->sample.period;
    uint64_t length = kind == WALL_RUNNING ? 0 : MINIMUM(period, record->time);
    if (ledger->profile->settings.with_timeline && piece.has_stack)
        TRY(vector_push(&wall->moments, (struct profile_moment){record->time - length, length,
                                                                period, id, record->cpu}));
    if (kind != WALL_RUNNING || !piece.has_stack || !wall->has_timed_waits)
        return NULL;
    piece.has_stack = false;
    return wall_ledger_add(ledger, thread.serial, kind, UINT64_MAX, piece, &id);
}

static struct pevkit_error *add_quota(struct wall_builder *wall, const struct pevkit_record *record)
{
    uint64_t earliest = wall->over_quota.count ? vector_last(&wall->over_quota).stop : 0;
    if (record->time <= earliest)
        return NULL;
    uint64_t length = MINIMUM(record->sample.period, record->time - earliest);
    return vector_push(&wall->over_quota, (struct time_range){record->time - length, record->time});
}

struct pevkit_error *wall_builder_add(struct wall_builder *wall, const struct pevkit_record *record,
                                      bool *is_spent)
{
    *is_spent = false;
    if (UNLIKELY(!wall->roles.count ||
                 (record->event && record->event->index >= wall->roles.count)))
        TRY(learn_events(wall));
    if (!has_switches(wall) && !wall->has_timed_waits)
        return NULL;
    wall->span = (struct time_range){wall->span.start ?: record->time,
                                     MAXIMUM(wall->span.stop, record->time)};
    TRY(schedule_add(wall->schedule, record));
    if (record->type != PERF_RECORD_SAMPLE)
        return NULL;
    enum event_role role = wall->roles.items[record->event->index];
    *is_spent = wall->was_asked_for && (role > ROLE_CLOCK || !record->sample.ip);
    switch (role) {
    case ROLE_CLOCK:
        return add_period(wall, record, WALL_RUNNING);
    case ROLE_RUNNABLE_TIME:
        return add_period(wall, record, WALL_PREEMPTED);
    case ROLE_BLOCKED_TIME:
        return add_period(wall, record, WALL_BLOCKED);
    case ROLE_STOPPED_TIME:
        return add_period(wall, record, WALL_STOPPED_BY_US);
    case ROLE_WAIT_STACK:
        return note_wait_stack(wall, record);
    case ROLE_QUOTA:
        return add_quota(wall, record);
    default:
        return NULL;
    }
}

static struct pevkit_error *flush_moments(struct wall_builder *wall)
{
    vector_for_each(moment, &wall->moments) {
        moment->entry = wall->ledger.pieces.items[moment->entry].entry;
        if (moment->entry != NO_ID)
            TRY(vector_push(&wall->ledger.profile->timeline, *moment));
    }
    return NULL;
}

struct pevkit_error *wall_builder_finish(struct wall_builder *wall)
{
    struct pevkit_profile *profile = wall->ledger.profile;
    if (!has_switches(wall) && !wall->has_timed_waits) {
        profile->wall.was_left_out |= pevkit_recording_event(wall->replay->recording, 0) != NULL;
        return NULL;
    }
    TRY(schedule_finish(wall->schedule));
    wall->ledger.counts_waits = !wall->has_timed_waits;
    TRY(wall_ledger_close(&wall->ledger));
    TRY(flush_moments(wall));
    profile->wall.was_asked_for |= wall->was_asked_for;
    profile->wall.elapsed_ns +=
        sample_filter_time_within(&profile->settings.filter, wall->span.start, wall->span.stop);
    if (!wall->ledger.shared_wait_ns)
        return NULL;
    return notices_add(&profile->notices, PEVKIT_NOTICE_REDUCED,
                       "threads switched too often for a stack at each wait; the totals are exact, "
                       "and %s is shared among the stacks of each thread's waits of like length",
                       text_of_duration(wall->ledger.shared_wait_ns).text);
}
