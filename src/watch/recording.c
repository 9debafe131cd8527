/* Saving the hits as samples, with an event for each watch. */
#include "kernel/maps.h"
#include "watch/watcher.h"

/* Far above the kernel's, which it counts up from 1. */
#define FIRST_OWN_ID (UINT64_C(1) << 48)

void pevkit_watcher_record(struct pevkit_watcher *watcher, int fd, const char *name,
                           char *const *command_line)
{
    watcher->recording.setup =
        (struct recorder_setup){.fd = fd, .name = name, .header.command_line = command_line};
}

void watch_recording_deinit(struct watch_recording *recording)
{
    recorder_destroy(recording->recorder);
    free(recording->events);
    free(recording->attrs);
    vector_deinit(&recording->ids);
}

static struct pevkit_error *add_kernel_mapping(struct watch_recording *recording)
{
    struct pevkit_record record = {.type = PERF_RECORD_MMAP,
                                   .misc = PERF_RECORD_MISC_KERNEL,
                                   .event = recording->events,
                                   .id = FIRST_OWN_ID,
                                   .pid = PEVKIT_UNKNOWN_ID};
    return maps_find_kernel(&record.mapping) ? recorder_add_unchanged(recording->recorder, &record)
                                             : NULL;
}

/* The first watch stands for the carrier too, so it has the carrier's ids before its own. */
struct pevkit_error *watch_recording_begin(struct pevkit_watcher *watcher)
{
    struct watch_recording *recording = &watcher->recording;
    const struct pevkit_event_info *carrier = watcher->carrier;
    size_t count = watcher->watches.count;
    if (!recording->setup.name)
        return NULL;
    if (watcher->options.count_only)
        return error_new(PEVKIT_ERROR_USAGE, "a watcher that only counts has nothing to record");
    TRY_ALLOC(recording->events = calloc(count, sizeof *recording->events));
    TRY_ALLOC(recording->attrs = calloc(count, sizeof *recording->attrs));
    for (size_t i = 0; i < carrier->id_count + count; i++)
        TRY(vector_push(&recording->ids, i < carrier->id_count
                                             ? carrier->ids[i]
                                             : FIRST_OWN_ID + i - carrier->id_count));
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr *attr = &recording->attrs[i];
        *attr = *carrier->attr;
        attr->type = PERF_TYPE_BREAKPOINT;
        attr->config = 0;
        attr->sample_period = 1;
        attr->bp_type = watcher->watches.items[i]->result.access;
        attr->exclude_kernel = attr->exclude_callchain_kernel = !watcher->may_see_kernel;
        recording->events[i] = (struct pevkit_event_info){
            .name = watcher->watches.items[i]->text,
            .attr = attr,
            .index = i,
            .ids = recording->ids.items + (i ? carrier->id_count + i : 0),
            .id_count = i ? 1 : carrier->id_count + 1,
        };
    }
    recording->setup.header.events = recording->events;
    recording->setup.header.event_count = count;
    recording->setup.header.notices = &watcher->notices;
    TRY(recorder_create(&recording->setup, &recording->recorder));
    return watcher->may_see_kernel ? add_kernel_mapping(recording) : NULL;
}

struct pevkit_error *watch_recording_add(struct pevkit_watcher *watcher,
                                         const struct pevkit_record *record)
{
    struct watch_recording *recording = &watcher->recording;
    if (!recording->recorder)
        return NULL;
    recording->newest_time = MAXIMUM(recording->newest_time, record->time);
    if (record->type != PERF_RECORD_LOST)
        return recorder_add(recording->recorder, record);
    /* It has the id of a slot, which the file does not know. */
    struct pevkit_record lost = *record;
    lost.event = recording->events;
    lost.id = FIRST_OWN_ID;
    lost.bytes = NULL;
    return recorder_add_unchanged(recording->recorder, &lost);
}

struct pevkit_error *watch_recording_add_hit(const struct pevkit_watch *watch,
                                             const struct pevkit_record *sample,
                                             const struct sample_stack *stack)
{
    struct watch_recording *recording = &watch->watcher->recording;
    if (!recording->recorder)
        return NULL;
    struct pevkit_record stored = *sample;
    stored.event = &recording->events[watch->index];
    stored.id = FIRST_OWN_ID + watch->index;
    stored.sample.ip = stack->frames->address;
    /* An access that waited for its other samples may have been overtaken. */
    stored.time = recording->newest_time = MAXIMUM(recording->newest_time, sample->time);
    return recorder_add_stack(recording->recorder, &stored, stack);
}
