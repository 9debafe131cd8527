/* Starting, stopping and reading an open list. */
#include "base/clock.h"
#include "kernel/perf_control.h"
#include "record/thread_marks.h"
#include "session/event_list.h"
#include "session/snapshot.h"

static struct pevkit_error *check_open(const struct pevkit_event_list *list)
{
    return list->session ? NULL : error_new(PEVKIT_ERROR_USAGE, "the event list is not open");
}

static struct pevkit_error *check_mapped(const struct pevkit_event_list *list)
{
    TRY(check_open(list));
    return list->collector ? NULL : error_new(PEVKIT_ERROR_USAGE, "the event list is not mapped");
}

static struct pevkit_error *switch_event(const struct pevkit_event *event, bool enabled)
{
    if (event == event->list->carrier)
        TRY(placed_event_switch(&event->list->stand_in, enabled));
    return placed_event_switch(&event->placed, enabled);
}

static bool waits_for_exec(const struct pevkit_event *event)
{
    return event->info.attr->enable_on_exec && !session_has_started(event->list->session);
}

static bool samples_kernel(const struct pevkit_event_list *list)
{
    vector_for_each(event, &list->events)
        if (!(*event)->info.attr->exclude_kernel && !event_is_dummy((*event)->info.attr))
            return true;
    return false;
}

/* Only once the carrier is running, so that no change falls between the two. */
static struct pevkit_error *describe_what_exists(struct pevkit_event_list *list, bool carrying)
{
    const struct pevkit_event *carrier = list->carrier;
    const struct target *target = session_target(list->session);
    struct snapshot snapshot = {target,           &carrier->info, list->newest_time,
                                &list->described, &list->notices, event_list_has_mappings(list)};
    if (!list->described_kernel && snapshot.with_mappings && samples_kernel(list))
        TRY(snapshot_kernel(&snapshot));
    list->described_kernel = true;
    if (list->described_tasks || !carrying)
        return NULL;
    list->described_tasks = true;
    if (target->kind == TARGET_CPUS ||
        (carrier->placed.scope == PLACE_ON_CPUS && snapshot.with_mappings))
        return snapshot_system(&snapshot);
    return carrier->info.attr->enable_on_exec ? NULL : snapshot_target(&snapshot);
}

static struct pevkit_error *enable_with_list(const struct pevkit_event *event)
{
    if (event->flags & (PEVKIT_EVENT_IMMEDIATE | PEVKIT_EVENT_MANUAL) || waits_for_exec(event))
        return NULL;
    return switch_event(event, true);
}

static bool may_have_records(const struct pevkit_event_list *list)
{
    vector_for_each(event, &list->events)
        if ((*event)->flags & PEVKIT_EVENT_IMMEDIATE)
            return true;
    return list->described_kernel || session_has_started(list->session);
}

struct pevkit_error *pevkit_event_list_enable(struct pevkit_event_list *list)
{
    TRY(check_mapped(list));
    /* Readers take the first record's time as the start, and opening may have taken long. */
    if (!may_have_records(list))
        list->newest_time = clock_now_ns();
    /* Backwards, so that a group's members are ready when their leader starts them all. */
    for (size_t i = list->events.count; i-- > 0;)
        TRY(enable_with_list(list->events.items[i]));
    return describe_what_exists(list, !(list->carrier->flags & PEVKIT_EVENT_MANUAL));
}

struct pevkit_error *pevkit_event_enable(struct pevkit_event *event)
{
    TRY(check_mapped(event->list));
    TRY(switch_event(event, true));
    return describe_what_exists(event->list, event == event->list->carrier);
}

struct pevkit_error *pevkit_event_disable(struct pevkit_event *event)
{
    TRY(check_open(event->list));
    return switch_event(event, false);
}

static struct pevkit_error *read_totals(const struct placed_event *event, size_t index,
                                        struct perf_totals *totals)
{
    if (perf_control_read_totals(event->descriptors.items[index].fd, event->spec.attr.read_format,
                                 totals))
        return NULL;
    if (errno == ENODATA)
        return error_new(PEVKIT_ERROR_LIMIT, "'%s' is pinned and has lost its counter",
                         event->spec.name);
    return error_system(errno, "cannot read '%s'", event->spec.name);
}

struct pevkit_error *pevkit_event_read(const struct pevkit_event *event, uint64_t *count)
{
    TRY(check_open(event->list));
    *count = 0;
    for (size_t i = 0; i < event->placed.descriptors.count; i++) {
        struct perf_totals totals;
        TRY(read_totals(&event->placed, i, &totals));
        *count += totals.count;
    }
    return NULL;
}

/* `ids` are those of the placed event's descriptors. */
static struct pevkit_error *add_losses(struct pevkit_event *event,
                                       const struct placed_event *placed, const uint64_t *ids,
                                       struct ring_loss *losses)
{
    struct pevkit_event_list *list = event->list;
    for (size_t i = 0; i < placed->descriptors.count; i++) {
        struct perf_totals totals;
        AUTO(pevkit_error) struct pevkit_error *error = read_totals(placed, i, &totals);
        if (error) {
            TRY(notices_add(&list->notices, PEVKIT_NOTICE_INCOMPLETE, "%s",
                            pevkit_error_message(error)));
            continue;
        }
        struct ring_loss *loss =
            &losses[ring_set_index(&list->rings, placed->descriptors.items[i].cpu)];
        if (totals.lost > loss->count) {
            loss->event = &event->info;
            loss->id = ids[i];
        }
        loss->count += totals.lost;
        loss->time = clock_now_ns();
    }
    return NULL;
}

/* The kernel reports a loss with the next record that fits, so the last one is never reported. */
static struct pevkit_error *flush(struct pevkit_event_list *list)
{
    AUTO_FREE struct ring_loss *losses = calloc(list->rings.list.count, sizeof *losses);
    TRY_ALLOC(losses);
    vector_for_each(event, &list->events)
        TRY(add_losses(*event, &(*event)->placed, (*event)->ids.items, losses));
    struct pevkit_event *carrier = list->carrier;
    TRY(add_losses(carrier, &list->stand_in, carrier->ids.items + carrier->placed.descriptors.count,
                   losses));
    TRY(collector_flush(list->collector, losses));
    vector_for_each(event, &list->events)
        TRY(note_unsampled_cpus(&(*event)->placed, session_target(list->session), &list->notices));
    if (!(carrier->info.attr->read_format & PERF_FORMAT_LOST) &&
        collector_ended_full(list->collector, event_list_largest_sample(list)))
        return notices_add(
            &list->notices, PEVKIT_NOTICE_INCOMPLETE,
            "a ring was full at the end, and this kernel does not count what that lost");
    return NULL;
}

struct pevkit_error *pevkit_event_list_disable(struct pevkit_event_list *list)
{
    TRY(check_open(list));
    /* The carrier stops last, so that no sample lacks its mapping. */
    vector_for_each(event, &list->events)
        if (*event != list->carrier)
            TRY(switch_event(*event, false));
    TRY(switch_event(list->carrier, false));
    return list->collector ? flush(list) : NULL;
}

static struct pevkit_error *drain(struct pevkit_event_list *list)
{
    list->drain_is_due = false;
    return collector_drain(list->collector, &(size_t){0});
}

struct pevkit_error *pevkit_event_list_wait(struct pevkit_event_list *list, int timeout_ms)
{
    TRY(check_mapped(list));
    int session_fd = pevkit_session_fd(list->session);
    bool drained = false;
    list->drain_is_due = false;
    if (list->drain_thread)
        TRY(drain_thread_wait(list->drain_thread, session_fd, timeout_ms, &drained));
    else
        TRY(ring_set_wait(&list->rings, session_fd, timeout_ms));
    if (drained)
        return NULL;
    /* This takes in what the session had to say, which would otherwise end every later wait. */
    pevkit_session_has_ended(list->session);
    return drain(list);
}

struct pevkit_error *pevkit_event_list_catch_up(struct pevkit_event_list *list)
{
    TRY(check_mapped(list));
    /* A round is released by the one after it. */
    TRY(drain(list));
    return drain(list);
}

static struct pevkit_error *next_bytes(struct pevkit_event_list *list,
                                       const struct perf_event_header **bytes, uint32_t *cpu)
{
    if (UNLIKELY(list->described.size)) {
        if (list->described_offset < list->described.size) {
            *bytes = (const void *)(list->described.bytes + list->described_offset);
            list->described_offset += (*bytes)->size;
            return NULL;
        }
        buffer_deinit(&list->described);
        list->described_offset = 0;
    }
    TRY(collector_next(list->collector, bytes, cpu));
    /* A reader that never waits gets a round each time that it comes back for more. */
    if (!*bytes && list->drain_is_due) {
        TRY(drain(list));
        TRY(collector_next(list->collector, bytes, cpu));
    }
    list->drain_is_due = !*bytes;
    return NULL;
}

/* Name and task records also come for tasks that are not measured. */
static uint16_t marks_for(const struct pevkit_event_list *list, uint32_t type)
{
    const struct target *target = session_target(list->session);
    if (target_is_partial(target))
        return MARK_BYSTANDER;
    if (target->kind == TARGET_CPUS)
        return 0;
    if (list->carrier->placed.scope == PLACE_ON_TARGET)
        return type == PERF_RECORD_FORK && !list->carrier->info.attr->inherit ? MARK_BYSTANDER : 0;
    bool inherits = target->inherit && (target->kind != TARGET_ATTACHED || target->pids.list.count);
    return MARK_BYSTANDER | (type == PERF_RECORD_FORK && inherits ? MARK_LIKE_PARENT : 0);
}

static bool follows_execs(const struct pevkit_event_list *list)
{
    return event_list_has_mappings(list) && list->carrier->placed.scope == PLACE_ON_TARGET &&
           session_target(list->session)->kind != TARGET_CPUS;
}

struct pevkit_error *pevkit_event_list_next(struct pevkit_event_list *list,
                                            const struct pevkit_record **record)
{
    *record = NULL;
    TRY(check_mapped(list));
    const struct perf_event_header *bytes;
    uint32_t ring_cpu = PEVKIT_UNKNOWN_ID;
    TRY(next_bytes(list, &bytes, &ring_cpu));
    if (!bytes)
        return NULL;
    if ((bytes->type == PERF_RECORD_COMM || bytes->type == PERF_RECORD_FORK) &&
        !list->described.size)
        ((struct perf_event_header *)bytes)->misc |= marks_for(list, bytes->type);
    TRY(record_decode(list->decoder, bytes, &list->record));
    if (list->record.cpu == PEVKIT_UNKNOWN_ID)
        list->record.cpu = ring_cpu;
    list->newest_time = list->record.time;
    if (bytes->type != PERF_RECORD_SAMPLE && follows_execs(list))
        TRY(exec_watch_observe(&list->execs, &list->record, &list->notices));
    *record = &list->record;
    return NULL;
}
