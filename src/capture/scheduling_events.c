#include "capture/scheduling_events.h"

#include "session/target.h"

enum {
    CARRIER_FLAGS = PEVKIT_EVENT_CARRIER | PEVKIT_EVENT_NO_MAPPINGS
};

static struct pevkit_error *add_event(struct pevkit_event_list *list, const char *name,
                                      unsigned flags, struct pevkit_event **event)
{
    TRY(pevkit_event_list_add(list, name, event));
    pevkit_event_set_flags(*event, flags);
    pevkit_event_attr(*event)->sample_type |= PERF_SAMPLE_CPU;
    return NULL;
}

/* Even the carrier is system-wide: an event on the target would slow each of its switches. */
static struct pevkit_error *add_tracepoints(struct pevkit_event_list *list,
                                            const struct target *target)
{
    /* A list starts from its end, so no switch comes without the wake-up before it. */
    static const char *const names[] = {"sched:sched_switch", "sched:sched_waking",
                                        "sched:sched_wakeup_new", "sched:sched_migrate_task"};
    struct pevkit_event *event;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(add_event(list, names[i], PEVKIT_EVENT_SYSTEM_WIDE, &event));
    /* No record says who is in a cgroup, except a sample from within it. */
    if (target->cgroup_fd >= 0)
        TRY(add_event(list, "context-switches/period=1/", 0, &event));
    return add_event(list, "dummy:u", CARRIER_FLAGS | PEVKIT_EVENT_SYSTEM_WIDE, &event);
}

static struct pevkit_error *add_switch_records(struct pevkit_event_list *list)
{
    struct pevkit_event *event;
    TRY(add_event(list, "dummy:u", CARRIER_FLAGS, &event));
    pevkit_event_attr(event)->context_switch = 1;
    return NULL;
}

static struct pevkit_error *open_list(struct sampling_events *events,
                                      struct pevkit_session *session, bool tracepoints)
{
    TRY(pevkit_event_list_create(&events->list));
    TRY(tracepoints ? add_tracepoints(events->list, session_target(session))
                    : add_switch_records(events->list));
    struct pevkit_open_options options = {
        .size = sizeof options, .enable_on_exec = true, .drain_in_background = true};
    return pevkit_event_list_open(events->list, session, &options);
}

static struct pevkit_error *open_best(struct sampling_events *events,
                                      struct pevkit_session *session,
                                      struct pevkit_notices *notices)
{
    AUTO(pevkit_error) struct pevkit_error *refusal = open_list(events, session, true);
    if (!refusal)
        return NULL;
    enum pevkit_error_kind kind = pevkit_error_kind(refusal);
    if (kind != PEVKIT_ERROR_PERMISSION && kind != PEVKIT_ERROR_NOT_FOUND &&
        kind != PEVKIT_ERROR_UNSUPPORTED)
        return TAKE(refusal);
    sampling_events_deinit(events);
    TRY(open_list(events, session, false));
    return notices_add(notices, PEVKIT_NOTICE_OTHER_METHOD,
                       "recording only switches, since the scheduler's tracepoints %s: the wait "
                       "for a CPU after a wake-up counts as blocked, and wakers, kinds of sleep "
                       "and other programs are not seen",
                       kind == PEVKIT_ERROR_PERMISSION ? "need root" : "are not available");
}

struct pevkit_error *scheduling_events_open(struct sampling_events *events,
                                            struct pevkit_session *session, size_t ring_bytes,
                                            struct pevkit_notices *notices)
{
    const struct target *target = session_target(session);
    if (target->cpus.list.count < target->online_cpus.list.count)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "cannot follow threads on only some CPUs: their time "
                                          "on the others would count as waiting"),
            "Record all CPUs, and give -C to `sched latency` or `sched timehist`.");
    TRY(open_best(events, session, notices));
    TRY(pevkit_event_list_map(events->list, ring_bytes));
    return notices_add_all(notices, pevkit_event_list_notices(events->list));
}
