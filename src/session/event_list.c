/* Building a list, before it is opened. */
#include "session/event_list.h"

struct pevkit_error *pevkit_event_list_create(struct pevkit_event_list **list)
{
    TRY_ALLOC(*list = calloc(1, sizeof **list));
    return NULL;
}

void event_list_close(struct pevkit_event_list *list)
{
    drain_thread_destroy(TAKE(list->drain_thread));
    collector_destroy(TAKE(list->collector));
    spill_destroy(TAKE(list->spill));
    vector_for_each(event, &list->events) {
        placed_event_close(&(*event)->placed);
        vector_deinit(&(*event)->ids);
        (*event)->info.ids = NULL;
        (*event)->info.id_count = 0;
    }
    placed_event_close(&list->stand_in);
    ring_set_deinit(&list->rings);
    exec_watch_deinit(&list->execs);
    record_decoder_destroy(TAKE(list->decoder));
    list->session = NULL;
}

static void remove_events_from(struct pevkit_event_list *list, size_t first)
{
    while (list->events.count > first) {
        struct pevkit_event *event = list->events.items[--list->events.count];
        placed_event_deinit(&event->placed);
        free(event);
    }
}

void pevkit_event_list_destroy(struct pevkit_event_list *list)
{
    if (!list)
        return;
    event_list_close(list);
    remove_events_from(list, 0);
    vector_deinit(&list->events);
    buffer_deinit(&list->described);
    pevkit_notices_deinit(&list->notices);
    free(list);
}

static struct pevkit_error *check_not_open(const struct pevkit_event_list *list)
{
    return list->session ? error_new(PEVKIT_ERROR_USAGE, "cannot change an event list that is open")
                         : NULL;
}

/* Takes over what the spec holds, unless it fails. */
static struct pevkit_error *append(struct pevkit_event_list *list, struct event_spec *spec)
{
    AUTO_FREE struct pevkit_event *event = calloc(1, sizeof *event);
    TRY_ALLOC(event);
    event->list = list;
    event->placed.spec = *spec;
    event->info = (struct pevkit_event_info){.name = spec->name,
                                             .attr = &event->placed.spec.attr,
                                             .index = list->events.count,
                                             .tracepoint_system = spec->tracepoint_system,
                                             .tracepoint_format = spec->tracepoint_format};
    TRY(vector_push(&list->events, event));
    event = NULL;
    *spec = (struct event_spec){0};
    return NULL;
}

static struct pevkit_error *append_all(struct pevkit_event_list *list, struct event_specs *specs,
                                       struct pevkit_event **first)
{
    TRY(check_not_open(list));
    size_t earlier = list->events.count;
    vector_for_each(spec, &specs->list) {
        struct pevkit_error *error = append(list, spec);
        if (error) {
            remove_events_from(list, earlier);
            return error;
        }
    }
    if (first)
        *first = pevkit_event_list_get(list, earlier);
    return NULL;
}

struct pevkit_error *pevkit_event_list_add(struct pevkit_event_list *list, const char *names,
                                           struct pevkit_event **first)
{
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(event_parse(names, &specs));
    return append_all(list, &specs, first);
}

struct pevkit_error *pevkit_event_list_add_attr(struct pevkit_event_list *list, const char *name,
                                                const struct perf_event_attr *attr,
                                                struct pevkit_event **event)
{
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(vector_extend_to(&specs.list, 1));
    struct event_spec *spec = specs.list.items;
    TRY_ALLOC(spec->name = strdup(name));
    /* The caller's kernel headers may be older or newer than ours. */
    size_t size = attr->size ?: PERF_ATTR_SIZE_VER0;
    for (size_t i = sizeof *attr; i < size; i++)
        if (((const uint8_t *)attr)[i])
            return error_new(PEVKIT_ERROR_UNSUPPORTED,
                             "'%s' sets an attr field that is newer than this library", name);
    memcpy(&spec->attr, attr, MINIMUM(size, sizeof *attr));
    spec->attr.size = sizeof *attr;
    spec->modes_given = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
    return append_all(list, &specs, event);
}

struct pevkit_event *pevkit_event_list_get(const struct pevkit_event_list *list, size_t index)
{
    return index < list->events.count ? list->events.items[index] : NULL;
}

static bool is_member(const struct pevkit_event_list *list, size_t index)
{
    return index < list->events.count && list->events.items[index]->placed.spec.group_member;
}

static void reverse(struct pevkit_event **events, size_t start, size_t end)
{
    while (start + 1 < end) {
        struct pevkit_event *swapped = events[start];
        events[start++] = events[--end];
        events[end] = swapped;
    }
}

/* Swaps the runs [start, middle) and [middle, end). */
static void rotate(struct pevkit_event **events, size_t start, size_t middle, size_t end)
{
    reverse(events, start, middle);
    reverse(events, middle, end);
    reverse(events, start, end);
    for (size_t i = start; i < end; i++)
        events[i]->info.index = i;
}

struct pevkit_error *pevkit_event_list_move(struct pevkit_event_list *list,
                                            struct pevkit_event *event, size_t index)
{
    TRY(check_not_open(list));
    if (event->list != list)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is in another list", event->info.name);
    size_t start = event->info.index;
    size_t end = start + 1;
    while (is_member(list, start))
        start--;
    while (is_member(list, end))
        end++;
    if (index > list->events.count - (end - start))
        return error_new(PEVKIT_ERROR_USAGE, "cannot move '%s' past the end of its list",
                         event->info.name);
    size_t boundary = index <= start ? index : index + (end - start);
    if (is_member(list, boundary))
        return error_new(PEVKIT_ERROR_USAGE, "cannot move '%s' into the middle of a group",
                         event->info.name);
    if (index <= start)
        rotate(list->events.items, boundary, start, end);
    else
        rotate(list->events.items, start, end, boundary);
    return NULL;
}

struct perf_event_attr *pevkit_event_attr(struct pevkit_event *event)
{
    return &event->placed.spec.attr;
}

const struct pevkit_event_info *pevkit_event_info(const struct pevkit_event *event)
{
    return &event->info;
}

void pevkit_event_set_flags(struct pevkit_event *event, unsigned flags)
{
    event->flags = flags;
}

const struct pevkit_notices *pevkit_event_list_notices(const struct pevkit_event_list *list)
{
    return &list->notices;
}
