#include "base/clock.h"
#include "capture/cpu_turns.h"
#include "capture/scheduling_events.h"
#include "capture/source.h"
#include "session/late_close.h"

enum {
    /* Records come out within two waits: soon enough to open a binary that is about to go. */
    WAIT_MS = 10,
    SCHEDULING_WAIT_MS = 150, /* there are no binaries, and each wake-up of ours is recorded */
    RECORDS_PER_TURN = 4096
};

struct event_source {
    struct source base;
    struct sampling_events events;
    uint64_t delay_ns;
    uint64_t delay_end_ns; /* 0 once sampling has begun */
    bool has_more;
    bool scheduling;
    struct cpu_turns turns;
};

static struct pevkit_error *enable(struct source *base)
{
    struct event_source *source = (void *)base;
    TRY(pevkit_event_list_enable(source->events.list));
    if (source->delay_ns)
        source->delay_end_ns = clock_now_ns() + source->delay_ns;
    return NULL;
}

/* Starts sampling if the delay is over, and says how long the next wait may be. */
static struct pevkit_error *follow_delay(struct event_source *source, int *wait_ms)
{
    *wait_ms = source->scheduling ? SCHEDULING_WAIT_MS : WAIT_MS;
    if (!source->delay_end_ns)
        return NULL;
    uint64_t now = clock_now_ns();
    if (now < source->delay_end_ns) {
        uint64_t remaining_ms = (source->delay_end_ns - now + NS_PER_MS - 1) / NS_PER_MS;
        *wait_ms = (int)MINIMUM(remaining_ms, WAIT_MS);
        return NULL;
    }
    source->delay_end_ns = 0;
    for (size_t i = 0; i < source->events.sampled_count; i++)
        TRY(pevkit_event_enable(pevkit_event_list_get(source->events.list, i)));
    return NULL;
}

/* Bounded, so that a flood of records cannot hide the session's end or hold off a flush. */
static struct pevkit_error *record_batch(struct event_source *source, struct recorder *recorder)
{
    for (size_t i = 0; i < RECORDS_PER_TURN; i++) {
        const struct pevkit_record *record;
        TRY(pevkit_event_list_next(source->events.list, &record));
        source->has_more = record != NULL;
        if (!record)
            break;
        cpu_turns_observe(&source->turns, record);
        TRY(recorder_add(recorder, record));
    }
    return NULL;
}

static struct pevkit_error *turn(struct source *base, struct recorder *recorder)
{
    struct event_source *source = (void *)base;
    int wait_ms;
    TRY(follow_delay(source, &wait_ms));
    if (!source->has_more)
        TRY(pevkit_event_list_wait(source->events.list, wait_ms));
    cpu_turns_take(&source->turns, source->events.list);
    return record_batch(source, recorder);
}

static struct pevkit_error *disable(struct source *base)
{
    struct event_source *source = (void *)base;
    TRY(pevkit_event_list_disable(source->events.list));
    base->end_ns = clock_now_ns();
    return NULL;
}

static struct pevkit_error *drain(struct source *base, struct recorder *recorder)
{
    struct event_source *source = (void *)base;
    do {
        TRY(record_batch(source, recorder));
        TRY(recorder_checkpoint(recorder));
    } while (source->has_more);
    return notices_add_all(base->notices, pevkit_event_list_notices(source->events.list));
}

static void deinit(struct source *base)
{
    struct event_source *source = (void *)base;
    if (base->close_in_background)
        event_list_destroy_without_waiting(TAKE(source->events.list));
    sampling_events_deinit(&source->events);
}

struct pevkit_error *event_source_open(struct pevkit_session *session,
                                       const struct pevkit_capture_options *options,
                                       struct pevkit_notices *notices, struct source **opened)
{
    static const struct source_methods methods = {enable, turn, disable, drain, deinit};
    struct event_source *source = calloc(1, sizeof *source);
    TRY_ALLOC(source);
    source->base = (struct source){.methods = &methods, .session = session, .notices = notices};
    *opened = &source->base;
    source->delay_ns = options->delay_ns;
    source->scheduling = options->scheduling;
    TRY(options->scheduling
            ? scheduling_events_open(&source->events, session, options->ring_bytes, notices)
            : sampling_events_open(&source->events, session, options, notices));
    for (const struct pevkit_event *event;
         (event = pevkit_event_list_get(source->events.list, source->base.events.count));)
        TRY(vector_push(&source->base.events, *pevkit_event_info(event)));
    return NULL;
}
