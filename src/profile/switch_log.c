#include "profile/switch_log.h"

#include "base/text.h"

/* A thread's ids may be learnt late, so its intervals wait for the end. */
struct logged_interval {
    struct wall_interval interval;
    const struct schedule_thread *thread;
    const struct schedule_thread *waker;
};

struct switch_log {
    struct pevkit_profile *profile;
    struct replay *replay;
    struct schedule *schedule;
    size_t known_events;
    VECTOR(struct logged_interval) intervals;
};

static struct pevkit_error *log_interval(void *context, const struct schedule_interval *interval)
{
    struct switch_log *log = context;
    if (!sample_filter_time_within(&log->profile->settings.filter, interval->start, interval->end))
        return NULL;
    return vector_push(&log->intervals,
                       (struct logged_interval){.interval = {.start = interval->start,
                                                             .end = interval->end,
                                                             .cpu = interval->cpu,
                                                             .state = interval->state,
                                                             .sleep = interval->sleep},
                                                .thread = interval->thread,
                                                .waker = interval->state == SCHEDULE_RUNNABLE
                                                             ? interval->wake.waker
                                                             : NULL});
}

struct pevkit_error *switch_log_create(struct pevkit_profile *profile, struct replay *replay,
                                       struct switch_log **log)
{
    if (!profile->settings.with_switches)
        return NULL;
    AUTO(switch_log) struct switch_log *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    *created = (struct switch_log){.profile = profile, .replay = replay};
    TRY(schedule_create(log_interval, created, &created->schedule));
    *log = TAKE(created);
    return NULL;
}

void switch_log_destroy(struct switch_log *log)
{
    if (!log)
        return;
    schedule_destroy(log->schedule);
    vector_deinit(&log->intervals);
    free(log);
}

struct pevkit_error *switch_log_add(struct switch_log *log, const struct pevkit_record *record)
{
    if (!log)
        return NULL;
    for (const struct pevkit_event_info *event;
         (event = pevkit_recording_event(log->replay->recording, log->known_events));
         log->known_events++)
        TRY(schedule_add_event(log->schedule, event));
    return schedule_totals(log->schedule)->has_switches ? schedule_add(log->schedule, record)
                                                        : NULL;
}

bool switch_log_owns(const struct switch_log *log, const struct pevkit_record *sample)
{
    return log && schedule_totals(log->schedule)->has_switches &&
           text_starts_with(sample->event->name, "sched:");
}

/* NO_ID if the filters leave it out, or it has no id in the recorder's namespace. */
static struct pevkit_error *place_thread(struct switch_log *log, struct profile_builder *builder,
                                         const struct schedule_thread *thread, uint32_t *id)
{
    *id = NO_ID;
    if (thread->tid == PEVKIT_UNKNOWN_ID)
        return NULL;
    struct thread_identity identity;
    struct placed_stack placed;
    TRY(tracker_thread(log->replay->tracker,
                       thread->pid == PEVKIT_UNKNOWN_ID ? thread->tid : thread->pid, thread->tid,
                       &identity));
    if (*thread->name)
        TRY(profile_keep(log->profile, thread->name, &identity.name));
    TRY(profile_builder_place(builder, &identity, &(struct sample_stack){.end = STACK_NOT_RECORDED},
                              &placed));
    *id = placed.thread;
    return NULL;
}

struct pevkit_error *switch_log_finish(struct switch_log *log, struct profile_builder *builder)
{
    if (!log)
        return NULL;
    TRY(schedule_finish(log->schedule));
    AUTO(hash_map) struct hash_map threads = {0};
    vector_for_each(logged, &log->intervals) {
        const struct hash_entry *known = hash_map_find(&threads, logged->thread->serial);
        if (known) {
            logged->interval.thread = (uint32_t)known->value;
        } else {
            TRY(place_thread(log, builder, logged->thread, &logged->interval.thread));
            TRY(hash_map_put(&threads, logged->thread->serial, logged->interval.thread));
        }
        logged->interval.waker_tid = logged->waker ? logged->waker->tid : PEVKIT_UNKNOWN_ID;
        if (logged->interval.thread != NO_ID)
            TRY(vector_push(&log->profile->wall.intervals, logged->interval));
    }
    return NULL;
}
