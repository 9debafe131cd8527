/* Completing a list's attrs, and opening them. */
#include "base/clock.h"
#include "base/sized_struct.h"
#include "kernel/perf_control.h"
#include "record/layout.h"
#include "session/event_list.h"

enum {
    DEFAULT_SAMPLE_FREQUENCY = 999,
    LONGEST_BURSTY_PERIOD = 100
};

/* Tracepoints, watchpoints and probes, whose every hit is of interest. */
static bool marks_hits(const struct event_spec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    return attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
           spec->probe_path;
}

bool event_comes_in_bursts(const struct pevkit_event *event, uint64_t period)
{
    const struct event_spec *spec = &event->placed.spec;
    if (spec->attr.freq || attr_is_clock(&spec->attr))
        return false;
    period = spec->attr.sample_period ?: period;
    return period ? period <= LONGEST_BURSTY_PERIOD : marks_hits(spec);
}

static void set_rate(struct event_spec *spec, const struct pevkit_open_options *options)
{
    struct perf_event_attr *attr = &spec->attr;
    if (attr->sample_period)
        return;
    attr->freq = !options->period && !marks_hits(spec) && !event_is_dummy(attr);
    if (attr->freq)
        attr->sample_freq = options->frequency ?: DEFAULT_SAMPLE_FREQUENCY;
    else
        attr->sample_period = options->period ?: 1;
}

static void set_fields(struct perf_event_attr *attr, bool several_events)
{
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    /* Beside a fixed period, this field would make a software event sample its every hit. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (several_events)
        attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
    attr->sample_id_all = 1;
    attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_LOST;
    ring_set_use_clock(attr);
}

static void set_carrying(const struct pevkit_event_list *list, struct perf_event_attr *attr,
                         bool carrying)
{
    attr->mmap = attr->mmap2 = attr->build_id = carrying && event_list_has_mappings(list);
    attr->comm = attr->comm_exec = attr->task = carrying;
}

static struct pevkit_error *find_carrier(struct pevkit_event_list *list)
{
    list->carrier = NULL;
    vector_for_each(event, &list->events) {
        if (!((*event)->flags & PEVKIT_EVENT_CARRIER))
            continue;
        if (list->carrier)
            return error_new(PEVKIT_ERROR_USAGE, "'%s' and '%s' cannot both be the carrier",
                             list->carrier->info.name, (*event)->info.name);
        list->carrier = *event;
    }
    list->carrier = list->carrier ?: list->events.items[0];
    return NULL;
}

static void complete_attrs(struct pevkit_event_list *list, const struct pevkit_session *session,
                           const struct pevkit_open_options *options)
{
    bool before_exec = options->enable_on_exec && !session_has_started(session) &&
                       session_target(session)->kind == TARGET_COMMAND;
    enum placement_scope scope = PLACE_ON_TARGET;
    vector_for_each(slot, &list->events) {
        struct pevkit_event *event = *slot;
        struct event_spec *spec = &event->placed.spec;
        if (!spec->group_member)
            scope = event->flags & PEVKIT_EVENT_SYSTEM_WIDE ? PLACE_ON_CPUS : PLACE_ON_TARGET;
        event->placed.scope = scope;
        set_rate(spec, options);
        set_fields(&spec->attr, list->events.count > 1);
        set_carrying(list, &spec->attr, event == list->carrier);
        spec->attr.disabled = !(event->flags & PEVKIT_EVENT_IMMEDIATE);
        spec->attr.enable_on_exec =
            before_exec && scope == PLACE_ON_TARGET &&
            !(event->flags & (PEVKIT_EVENT_IMMEDIATE | PEVKIT_EVENT_MANUAL));
    }
}

/*
 * A task may be named or map its code on a CPU that the carrier is not on, or before it joins the
 * cgroup. A group's member also falls silent whenever its leader does.
 */
static bool carrier_would_miss_records(const struct pevkit_event_list *list,
                                       const struct target *target)
{
    const struct event_spec *spec = &list->carrier->placed.spec;
    return spec->cpus || spec->group_member || target_is_partial(target);
}

/* Its records have the carrier's layout, and its ids are given out as the carrier's. */
static void prepare_stand_in(struct pevkit_event_list *list, const struct target *target)
{
    struct placed_event *carrier = &list->carrier->placed;
    list->stand_in = (struct placed_event){
        .spec = placement_dummy_spec(),
        .scope = target->kind == TARGET_CPUS ? PLACE_ON_CPUS : carrier->scope,
        .every_cpu = true,
    };
    struct perf_event_attr *attr = &list->stand_in.spec.attr;
    attr->sample_type =
        carrier->spec.attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    attr->disabled = carrier->spec.attr.disabled;
    attr->enable_on_exec = carrier->spec.attr.enable_on_exec;
    set_fields(attr, list->events.count > 1);
    set_carrying(list, attr, true);
    set_carrying(list, &carrier->spec.attr, false);
}

static struct pevkit_error *add_ids(struct pevkit_event *event, const struct placed_event *placed)
{
    vector_for_each(descriptor, &placed->descriptors) {
        uint64_t id;
        if (!perf_control_id(descriptor->fd, &id))
            return error_system(errno, "cannot identify '%s'", placed->spec.name);
        TRY(vector_push(&event->ids, id));
    }
    return NULL;
}

static struct pevkit_error *describe_events(struct pevkit_event_list *list)
{
    TRY(record_decoder_create(&list->decoder));
    vector_for_each(slot, &list->events) {
        struct pevkit_event *event = *slot;
        TRY(add_ids(event, &event->placed));
        if (event == list->carrier)
            TRY(add_ids(event, &list->stand_in));
        event->info.name = event->placed.spec.name; /* a fallback may have renamed it */
        /* An inherited uprobe has become a tracepoint. */
        event->info.tracepoint_system = event->placed.spec.tracepoint_system;
        event->info.tracepoint_format = event->placed.spec.tracepoint_format;
        event->info.ids = event->ids.items;
        event->info.id_count = event->ids.count;
        TRY(record_decoder_add_event(list->decoder, &event->info));
    }
    return NULL;
}

static struct pevkit_error *open_events(struct pevkit_event_list *list,
                                        const struct pevkit_open_options *options)
{
    const struct target *target = session_target(list->session);
    TRY(find_carrier(list));
    complete_attrs(list, list->session, options);
    AUTO_VECTOR VECTOR(struct placed_event *) placed = {0};
    vector_for_each(event, &list->events)
        TRY(vector_push(&placed, &(*event)->placed));
    if (carrier_would_miss_records(list, target)) {
        prepare_stand_in(list, target);
        TRY(vector_push(&placed, &list->stand_in));
    }
    /*
     * The thread must not inherit the caller's events. Otherwise it starts after the open, since
     * the descriptor table takes many milliseconds to grow once two threads share it.
     */
    if (options->drain_in_background && target->kind == TARGET_CALLER)
        TRY(drain_thread_create(event_list_wants_every_wake_up(list), &list->drain_thread));
    list->newest_time = clock_now_ns();
    TRY(placement_open(&(struct placement){.target = target,
                                           .events = placed.items,
                                           .event_count = placed.count,
                                           .per_cpu = true,
                                           .notices = &list->notices}));
    if (options->drain_in_background && !list->drain_thread)
        TRY(drain_thread_create(event_list_wants_every_wake_up(list), &list->drain_thread));
    return describe_events(list);
}

struct pevkit_error *pevkit_event_list_open(struct pevkit_event_list *list,
                                            struct pevkit_session *session,
                                            const struct pevkit_open_options *options)
{
    struct pevkit_open_options given;
    TRY(SIZED_STRUCT_COPY(&given, options));
    if (list->session)
        return error_new(PEVKIT_ERROR_USAGE, "the event list is open already");
    if (list->events.count == 0)
        return error_new(PEVKIT_ERROR_USAGE, "the event list is empty");
    if (given.frequency && given.period)
        return error_new(PEVKIT_ERROR_USAGE, "give a frequency or a period, not both");
    list->session = session;
    list->execs.command = pevkit_session_command_pid(session);
    struct pevkit_error *error = open_events(list, &given);
    if (error) {
        event_list_close(list);
        vector_for_each(event, &list->events)
            (*event)->info.name = (*event)->placed.spec.name;
    }
    return error;
}
