#include "capture/live_profile.h"

#include "base/sized_struct.h"
#include "kernel/identity.h"

enum {
    /* Stacks are never forgotten one by one, so beyond this many the profile starts afresh. */
    MOST_NODES = 1000000,
    RECORDS_PER_TURN = 8192,
    /* Keeps a few halvings of a weight of 1 from rounding to nothing. */
    WEIGHT_SCALE = 256
};

DEFINE_AUTO_POINTER(pevkit_live)

static void drop_profile(struct pevkit_live *live)
{
    profile_builder_destroy(TAKE(live->builder));
    pevkit_profile_destroy(TAKE(live->profile));
}

static struct pevkit_error *begin_profile(struct pevkit_live *live)
{
    drop_profile(live);
    TRY(pevkit_profile_create(NULL, &live->profile));
    return profile_builder_create(live->profile, live->tracker, &live->sites, &live->builder);
}

struct pevkit_error *pevkit_live_start(struct pevkit_session *session,
                                       const struct pevkit_capture_options *options,
                                       struct pevkit_live **live)
{
    struct pevkit_capture_options given;
    TRY(SIZED_STRUCT_COPY(&given, options));
    if (given.delay_ns || given.raw_stacks)
        return error_new(PEVKIT_ERROR_USAGE, "a live profile has no delay and no raw stacks");
    if (given.wall)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "a live profile shows no waits"),
                                 "'pevkit profile --wall' does.");
    AUTO(pevkit_live) struct pevkit_live *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    TRY(sampling_events_open(&created->events, session, &given, &created->notices));
    if (created->events.sampled_count != 1)
        return error_new(PEVKIT_ERROR_USAGE, "a live profile shows one event, not %zu",
                         created->events.sampled_count);
    const struct pevkit_event_info *event =
        pevkit_event_info(pevkit_event_list_get(created->events.list, 0));
    created->status.event = event->name;
    TRY(tracker_create(HOST_ARCHITECTURE, true, &created->tracker));
    /* Without inlines, since reading the DWARF of all that runs would stall the display. */
    TRY(site_table_init(&created->sites, true, false));
    if (!event->attr->exclude_kernel)
        TRY(symbolizer_use_running_kernel(created->sites.symbolizer));
    TRY(begin_profile(created));
    TRY(pevkit_event_list_enable(created->events.list));
    TRY(pevkit_session_start(session));
    *live = TAKE(created);
    return NULL;
}

void pevkit_live_destroy(struct pevkit_live *live)
{
    if (!live)
        return;
    drop_profile(live);
    site_table_deinit(&live->sites);
    tracker_destroy(live->tracker);
    sampling_events_deinit(&live->events);
    pevkit_notices_deinit(&live->notices);
    string_table_deinit(&live->shown_names);
    vector_deinit(&live->rows);
    free(live);
}

static struct pevkit_error *take_record(struct pevkit_live *live,
                                        const struct pevkit_record *record)
{
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        live->status.lost_records += record->lost.count;
    if (record->type != PERF_RECORD_SAMPLE)
        return tracker_observe(live->tracker, record);
    struct pevkit_record scaled = *record;
    scaled.sample.period *= WEIGHT_SCALE;
    live->new_samples++;
    return profile_builder_add_sample(live->builder, &scaled);
}

static struct pevkit_error *take_records(struct pevkit_live *live, size_t most, bool *ran_dry)
{
    const struct pevkit_record *record = NULL;
    for (size_t i = 0; i < most; i++) {
        TRY(pevkit_event_list_next(live->events.list, &record));
        if (!record)
            break;
        TRY(take_record(live, record));
    }
    *ran_dry = !record;
    return NULL;
}

struct pevkit_error *pevkit_live_collect(struct pevkit_live *live, int timeout_ms)
{
    bool ran_dry;
    TRY(take_records(live, RECORDS_PER_TURN, &ran_dry));
    return ran_dry ? pevkit_event_list_wait(live->events.list, timeout_ms) : NULL;
}

struct pevkit_error *pevkit_live_refresh(struct pevkit_live *live,
                                         const struct pevkit_live_status **status)
{
    if (live->profile->nodes.count > MOST_NODES)
        TRY(begin_profile(live));
    TRY(pevkit_event_list_catch_up(live->events.list));
    TRY(take_records(live, RECORDS_PER_TURN, &(bool){0}));
    vector_for_each(entry, &live->profile->entries)
        entry->tally.weight /= 2;
    TRY(profile_builder_flush(live->builder));
    live->status.samples = live->new_samples;
    live->new_samples = 0;
    *status = &live->status;
    return NULL;
}

const struct pevkit_notices *pevkit_live_notices(const struct pevkit_live *live)
{
    return &live->notices;
}
