#include "base/clock.h"
#include "base/sized_struct.h"
#include "capture/recorder.h"
#include "capture/scheduling_events.h"
#include "session/late_close.h"

enum {
    /* Records come out within two waits: soon enough to open a binary that is about to go. */
    WAIT_MS = 10,
    RECORDS_PER_TURN = 4096
};

struct pevkit_capture {
    struct pevkit_session *session;
    struct pevkit_capture_options options;
    struct sampling_events events;
    struct pevkit_notices notices;
    struct recorder *recorder;
    uint64_t delay_end_ns; /* 0 once sampling has begun */
};

DEFINE_AUTO_POINTER(pevkit_capture)

struct pevkit_error *pevkit_capture_create(struct pevkit_session *session,
                                           const struct pevkit_capture_options *options,
                                           struct pevkit_capture **capture)
{
    AUTO(pevkit_capture) struct pevkit_capture *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->session = session;
    TRY(SIZED_STRUCT_COPY(&created->options, options));
    TRY(created->options.scheduling
            ? scheduling_events_open(&created->events, session, created->options.ring_bytes,
                                     &created->notices)
            : sampling_events_open(&created->events, session, &created->options,
                                   &created->notices));
    *capture = TAKE(created);
    return NULL;
}

void pevkit_capture_destroy(struct pevkit_capture *capture)
{
    if (!capture)
        return;
    recorder_destroy(capture->recorder);
    if (capture->options.close_in_background)
        event_list_destroy_without_waiting(TAKE(capture->events.list));
    sampling_events_deinit(&capture->events);
    pevkit_notices_deinit(&capture->notices);
    free(capture);
}

struct pevkit_error *pevkit_capture_start(struct pevkit_capture *capture, int fd, const char *name,
                                          bool as_pipe)
{
    if (capture->recorder)
        return error_new(PEVKIT_ERROR_USAGE, "the capture has started already");
    AUTO_VECTOR VECTOR(struct pevkit_event_info) events = {0};
    for (const struct pevkit_event *event;
         (event = pevkit_event_list_get(capture->events.list, events.count));)
        TRY(vector_push(&events, *pevkit_event_info(event)));
    struct recorder_setup setup = {
        .fd = fd,
        .name = name,
        .as_pipe = as_pipe,
        .raw_stacks = capture->options.raw_stacks,
        .scheduling = capture->options.scheduling,
        .header = {.events = events.items,
                   .event_count = events.count,
                   .command_line = capture->options.command_line,
                   .notices = &capture->notices},
    };
    TRY(recorder_create(&setup, &capture->recorder));
    TRY(pevkit_event_list_enable(capture->events.list));
    TRY(pevkit_session_start(capture->session));
    if (capture->options.delay_ns)
        capture->delay_end_ns = clock_now_ns() + capture->options.delay_ns;
    return NULL;
}

/* Starts sampling if the delay is over, and says how long the next wait may be. */
static struct pevkit_error *follow_delay(struct pevkit_capture *capture, int *wait_ms)
{
    *wait_ms = WAIT_MS;
    if (!capture->delay_end_ns)
        return NULL;
    uint64_t now = clock_now_ns();
    if (now < capture->delay_end_ns) {
        uint64_t remaining_ms = (capture->delay_end_ns - now + NS_PER_MS - 1) / NS_PER_MS;
        *wait_ms = (int)MINIMUM(remaining_ms, WAIT_MS);
        return NULL;
    }
    capture->delay_end_ns = 0;
    for (size_t i = 0; i < capture->events.sampled_count; i++)
        TRY(pevkit_event_enable(pevkit_event_list_get(capture->events.list, i)));
    return NULL;
}

/* A bounded turn, so that a flood of records cannot hide the session's end or hold off a flush. */
static struct pevkit_error *record_one_turn(struct pevkit_capture *capture, bool *more)
{
    *more = true;
    for (size_t i = 0; i < RECORDS_PER_TURN && *more; i++) {
        const struct pevkit_record *record;
        TRY(pevkit_event_list_next(capture->events.list, &record));
        *more = record != NULL;
        if (record)
            TRY(recorder_add(capture->recorder, record));
    }
    return recorder_checkpoint(capture->recorder);
}

static struct pevkit_error *record_until_the_end(struct pevkit_capture *capture)
{
    for (bool more = false; !pevkit_session_has_ended(capture->session);) {
        int wait_ms;
        TRY(follow_delay(capture, &wait_ms));
        if (!more)
            TRY(pevkit_event_list_wait(capture->events.list, wait_ms));
        TRY(record_one_turn(capture, &more));
    }
    return NULL;
}

struct pevkit_error *pevkit_capture_run(struct pevkit_capture *capture)
{
    if (!capture->recorder)
        return error_new(PEVKIT_ERROR_USAGE, "the capture has not been started");
    AUTO(pevkit_error) struct pevkit_error *error = record_until_the_end(capture);
    TRY(pevkit_event_list_disable(capture->events.list));
    uint64_t end_ns = clock_now_ns();
    TRY(TAKE(error));
    for (bool more = true; more;)
        TRY(record_one_turn(capture, &more));
    TRY(notices_add_all(&capture->notices, pevkit_event_list_notices(capture->events.list)));
    TRY(recorder_mark_end(capture->recorder, end_ns));
    return recorder_finish(capture->recorder, &capture->notices);
}

const struct pevkit_capture_totals *pevkit_capture_totals(const struct pevkit_capture *capture)
{
    static const struct pevkit_capture_totals nothing_yet;
    return capture->recorder ? recorder_totals(capture->recorder) : &nothing_yet;
}

const struct pevkit_notices *pevkit_capture_notices(const struct pevkit_capture *capture)
{
    return &capture->notices;
}
