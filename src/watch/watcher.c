#include "base/clock.h"
#include "base/descriptor_limit.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "capture/sampling_plan.h"
#include "watch/guarded.h"
#include "watch/sampled.h"
#include <inttypes.h>

/* How long the samples of one access may lie apart, should its CPU be taken away between them. */
#define JOINING_NS (100 * NS_PER_MS)

enum {
    WAIT_MS = 25,
    RECORDS_PER_STEP = 4096,
    MOST_WATCHES = 1024
};

DEFINE_AUTO_POINTER(pevkit_watcher)

static struct pevkit_error *take_options(struct pevkit_watcher *watcher)
{
    struct pevkit_watcher_options *options = &watcher->options;
    const char *condition = TAKE(options->condition);
    const char *from = TAKE(options->from);
    options->values |= condition != NULL;
    if (watcher_pauses(watcher) && (options->exclude_user || options->count_only))
        return error_new(PEVKIT_ERROR_USAGE, "a watcher that pauses needs user mode and stacks");
    if (options->stack_bytes > LARGEST_STACK_COPY)
        return error_new(PEVKIT_ERROR_LIMIT, "the kernel copies at most %d bytes of a stack",
                         LARGEST_STACK_COPY);
    if (condition)
        TRY(value_condition_parse(condition, &watcher->condition));
    if (!from)
        return NULL;
    TRY_ALLOC(watcher->from_text = strdup(from));
    struct pevkit_error *error = expression_parse(from, &watcher->from);
    return error ? error_with_context(error, "--from %s", from) : NULL;
}

struct pevkit_error *pevkit_watcher_create(struct pevkit_session *session,
                                           const struct pevkit_watcher_options *options,
                                           struct pevkit_watcher **watcher)
{
    AUTO(pevkit_watcher) struct pevkit_watcher *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->session = session;
    pthread_mutex_init(&created->lock, NULL);
    pthread_cond_init(&created->queue.has_room, NULL);
    TRY(SIZED_STRUCT_COPY(&created->options, options));
    TRY(take_options(created));
    TRY(pevkit_watch_discover(&created->hardware));
    TRY(tally_init(&created->tally));
    *watcher = TAKE(created);
    return NULL;
}

static void watch_destroy(struct pevkit_watch *watch)
{
    free(watch->text);
    free(watch->method);
    expression_destroy(watch->expression);
    pevkit_error_destroy(watch->problem);
    watch_tally_deinit(&watch->tally);
    free(watch);
}

void pevkit_watcher_destroy(struct pevkit_watcher *watcher)
{
    if (!watcher)
        return;
    paused_close_queue(watcher);
    tracer_destroy(watcher->tracer);
    error_discard(guarded_finish(watcher));
    sampled_deinit(watcher);
    joining_deinit(watcher);
    watch_recording_deinit(&watcher->recording);
    pevkit_event_list_destroy(watcher->list);
    vector_for_each(watch, &watcher->watches)
        watch_destroy(*watch);
    vector_deinit(&watcher->watches);
    vector_for_each(type, &watcher->types)
        value_type_destroy(*type);
    vector_deinit(&watcher->types);
    vector_deinit(&watcher->seized);
    tally_deinit(&watcher->tally);
    loaded_cache_deinit(&watcher->loaded);
    value_condition_destroy(watcher->condition);
    expression_destroy(watcher->from);
    free(watcher->from_text);
    hash_map_deinit(&watcher->untraced_since);
    buffer_deinit(&watcher->queue.filling);
    buffer_deinit(&watcher->queue.taken);
    buffer_deinit(&watcher->queue.building);
    pevkit_notices_deinit(&watcher->notices);
    pevkit_notices_deinit(&watcher->new_notices);
    pthread_cond_destroy(&watcher->queue.has_room);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

static struct pevkit_error *check_addition(const struct pevkit_watcher *watcher,
                                           enum pevkit_access access)
{
    if (watcher->list)
        return error_new(PEVKIT_ERROR_USAGE, "the watcher has started already");
    if (access < PEVKIT_ACCESS_READ || access > PEVKIT_ACCESS_EXECUTE)
        return error_new(PEVKIT_ERROR_USAGE, "%d is no kind of access", (int)access);
    if (access == PEVKIT_ACCESS_EXECUTE && watcher->options.values)
        return error_new(PEVKIT_ERROR_USAGE, "a function has no values");
    if (watcher->watches.count == MOST_WATCHES)
        return error_new(PEVKIT_ERROR_LIMIT, "there may be at most %d watches", MOST_WATCHES);
    return NULL;
}

struct pevkit_error *pevkit_watcher_add(struct pevkit_watcher *watcher, const char *expression,
                                        enum pevkit_access access, struct pevkit_watch **watch)
{
    AUTO(expression) struct expression *parsed = NULL;
    struct pevkit_error *error =
        check_addition(watcher, access) ?: expression_parse(expression, &parsed);
    if (error)
        return error_with_context(error, "cannot watch '%s'", expression);
    AUTO_FREE char *text = strdup(expression);
    AUTO_FREE struct pevkit_watch *added = malloc(sizeof *added);
    TRY_ALLOC(text && added);
    TRY(vector_push(&watcher->watches, added));
    *added = (struct pevkit_watch){.watcher = watcher,
                                   .index = watcher->watches.count - 1,
                                   .text = TAKE(text),
                                   .expression = TAKE(parsed),
                                   .result.access = access};
    if (watch)
        *watch = added;
    added = NULL;
    return NULL;
}

struct pevkit_error *pevkit_watcher_add_range(struct pevkit_watcher *watcher, uint64_t address,
                                              size_t length, enum pevkit_access access,
                                              struct pevkit_watch **watch)
{
    char expression[48];
    snprintf(expression, sizeof expression, "0x%" PRIx64 "/%zu", address, length);
    return pevkit_watcher_add(watcher, expression, access, watch);
}

static struct pevkit_error *gather_notices(struct pevkit_watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    struct pevkit_error *error = notices_add_all(&watcher->notices, &watcher->new_notices);
    pevkit_notices_deinit(&watcher->new_notices);
    pthread_mutex_unlock(&watcher->lock);
    return error ?: notices_add_all(&watcher->notices, pevkit_event_list_notices(watcher->list));
}

struct pevkit_error *pevkit_watcher_start(struct pevkit_watcher *watcher)
{
    if (watcher->list || !watcher->watches.count)
        return error_new(PEVKIT_ERROR_USAGE, "start a watcher once, after adding its watches");
    TRY(follower_check_target(watcher));
    TRY(sampled_open_rings(watcher));
    TRY(watch_recording_begin(watcher));
    TRY(descriptor_limit_check_room());
    TRY(follower_start(watcher));
    TRY(descriptor_limit_check_room());
    TRY(pevkit_session_start(watcher->session));
    watcher->is_running = true;
    return gather_notices(watcher);
}

/* Nobody is there to set the watches again in the new program. */
static struct pevkit_error *notice_exec(struct pevkit_watcher *watcher,
                                        const struct pevkit_record *record)
{
    pthread_mutex_lock(&watcher->lock);
    const struct hash_entry *since = hash_map_find(&watcher->untraced_since, record->pid);
    bool was_watched = since && since->value < record->time;
    pthread_mutex_unlock(&watcher->lock);
    return was_watched ? notices_add(&watcher->notices, PEVKIT_NOTICE_INCOMPLETE,
                                     "process %u ran another program, '%s', which is not watched",
                                     record->pid, record->comm.name)
                       : NULL;
}

static struct pevkit_error *take_record(struct pevkit_watcher *watcher,
                                        const struct pevkit_record *record)
{
    TRY(paused_take(watcher, record->time));
    TRY(joining_take(watcher, record));
    if (record->type == PERF_RECORD_SAMPLE)
        return NULL;
    if (record->type == PERF_RECORD_COMM && record->comm.exec)
        TRY(notice_exec(watcher, record));
    TRY(tracker_observe(watcher->tally.tracker, record));
    return watch_recording_add(watcher, record);
}

/* A bounded turn, so that a flood of hits cannot hide the session's end. */
static struct pevkit_error *take_records(struct pevkit_watcher *watcher)
{
    watcher->round_is_open = true;
    for (size_t i = 0; i < RECORDS_PER_STEP && watcher->round_is_open; i++) {
        const struct pevkit_record *record;
        TRY(pevkit_event_list_next(watcher->list, &record));
        watcher->round_is_open = record != NULL;
        if (record)
            TRY(take_record(watcher, record));
    }
    return NULL;
}

static bool has_ended(struct pevkit_watcher *watcher)
{
    return pevkit_session_has_ended(watcher->session) ||
           (watcher->tracer && tracer_has_ended(watcher->tracer) &&
            (watcher->stopped_process || tracer_has_failed(watcher->tracer)));
}

struct pevkit_error *pevkit_watcher_step(struct pevkit_watcher *watcher, bool *more)
{
    *more = false;
    if (!watcher->is_running)
        return error_new(PEVKIT_ERROR_USAGE, "the watcher is not running");
    uint64_t *starts = watcher->round_starts;
    if (!watcher->round_is_open) {
        memmove(starts + 1, starts, sizeof watcher->round_starts - sizeof *starts);
        starts[0] = clock_now_ns();
        TRY(pevkit_event_list_wait(watcher->list, WAIT_MS));
    }
    TRY(take_records(watcher));
    if (!watcher->round_is_open) {
        /* Every record from before the oldest of these rounds has now been given out. */
        uint64_t horizon = starts[COUNT_OF(watcher->round_starts) - 1];
        TRY(paused_take(watcher, horizon));
        TRY(joining_flush(watcher, horizon - MINIMUM(horizon, JOINING_NS)));
    }
    if (watcher->recording.recorder)
        TRY(recorder_checkpoint(watcher->recording.recorder));
    TRY(gather_notices(watcher));
    *more = !has_ended(watcher);
    return NULL;
}

struct pevkit_error *pevkit_watcher_stop(struct pevkit_watcher *watcher)
{
    if (!watcher->is_running)
        return error_new(PEVKIT_ERROR_USAGE, "the watcher is not running");
    watcher->is_running = false;
    paused_close_queue(watcher);
    AUTO(pevkit_error)
    struct pevkit_error *failure = watcher->tracer ? tracer_stop(watcher->tracer) : NULL;
    TRY(sampled_disable(watcher));
    TRY(pevkit_event_list_disable(watcher->list));
    do
        TRY(take_records(watcher));
    while (watcher->round_is_open);
    TRY(paused_take(watcher, UINT64_MAX));
    TRY(joining_flush(watcher, UINT64_MAX));
    sampled_add_losses(watcher);
    TRY(gather_notices(watcher));
    TRY(guarded_finish(watcher));
    TRY(results_finish(watcher));
    watcher->has_stopped = true;
    if (watcher->recording.recorder)
        TRY(recorder_finish(watcher->recording.recorder, &watcher->notices));
    return TAKE(failure);
}

pid_t pevkit_watcher_stopped_process(const struct pevkit_watcher *watcher)
{
    return watcher->stopped_process;
}

const struct pevkit_notices *pevkit_watcher_notices(const struct pevkit_watcher *watcher)
{
    return &watcher->notices;
}

struct pevkit_watch *pevkit_watcher_get(const struct pevkit_watcher *watcher, size_t index)
{
    return index < watcher->watches.count ? watcher->watches.items[index] : NULL;
}

const char *pevkit_watch_expression(const struct pevkit_watch *watch)
{
    return watch->text;
}
