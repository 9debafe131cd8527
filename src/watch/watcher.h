/* What the files of the engine share. */
#pragma once

#include "capture/recorder.h"
#include "expression/expression.h"
#include "watch/hardware.h"
#include "watch/loaded.h"
#include "watch/tally.h"
#include <pevkit/event_list.h>
#include <pthread.h>
#include <stdatomic.h>

struct pevkit_watch {
    struct pevkit_watcher *watcher;
    size_t index;
    char *text;
    struct expression *expression;
    struct pevkit_watch_result result;

    /* The tracer's thread writes these, until it is stopped. */
    bool was_set;
    struct pevkit_error *problem; /* the latest reason that it could not be set */
    char *method;
    struct loss loss;
    uint64_t unjudged; /* hits that the condition may have held for */
    bool is_unbounded; /* any number of hits may be missing */

    struct watch_tally tally;
};

/* Hits on their way from the tracer's thread to the caller's. */
struct hit_queue {
    struct buffer filling; /* under the lock */
    bool closing;          /* under the lock: nobody will make room any more */
    pthread_cond_t has_room;
    struct buffer taken;
    size_t taken_offset;
    struct buffer building; /* the tracer's */
};

struct watch_recording {
    struct recorder_setup setup; /* `name` is NULL if none is wanted */
    struct recorder *recorder;
    struct pevkit_event_info *events;
    struct perf_event_attr *attrs;
    VECTOR(uint64_t) ids;
    uint64_t newest_time;
};

struct pevkit_watcher {
    struct pevkit_session *session;
    struct pevkit_watcher_options options; /* without its strings */
    struct value_condition *condition;
    char *from_text;
    struct expression *from;
    struct pevkit_watch_hardware hardware;
    VECTOR(struct pevkit_watch *) watches;
    struct pevkit_notices notices;
    bool is_running;
    bool has_stopped;

    /* One idle event brings names and mappings. It has the layout of the slots' samples. */
    struct pevkit_event_list *list;
    const struct pevkit_event_info *carrier;
    uint64_t round_starts[3]; /* of the latest rounds, newest first */
    bool round_is_open;
    bool may_see_kernel;

    struct tracer *tracer;
    struct guard *guard;
    VECTOR(struct watched_process *) seized; /* until all are attached */
    struct loaded_cache loaded;
    bool may_miss_from; /* the function has copies that pass by its hook */
    VECTOR(struct value_type *) types;
    _Atomic pid_t stopped_process;
    pid_t stopped_thread;

    pthread_mutex_t lock; /* for the next four */
    struct pevkit_notices new_notices;
    VECTOR(struct sampled_range *) sampled;
    struct hash_map slots_by_id;
    struct hash_map untraced_since; /* by pid */

    struct hash_map open_accesses; /* by thread: samples that another slot's may yet join */
    struct hit_queue queue;
    struct hit_tally tally;
    struct watch_recording recording;
};

static inline bool watcher_pauses(const struct pevkit_watcher *watcher)
{
    return watcher->options.values || watcher->options.stop;
}

/* For any thread. */
#define watcher_notice(watcher, ...)                                                               \
    ({                                                                                             \
        pthread_mutex_lock(&(watcher)->lock);                                                      \
        struct pevkit_error *notice_error_ = notices_add(&(watcher)->new_notices, __VA_ARGS__);    \
        pthread_mutex_unlock(&(watcher)->lock);                                                    \
        notice_error_;                                                                             \
    })

/* follower.c: sets the watches now, or starts the tracer that will. */
MUST_USE struct pevkit_error *follower_start(struct pevkit_watcher *watcher);
/* Refuses a target that cannot be traced as the options need. */
MUST_USE struct pevkit_error *follower_check_target(const struct pevkit_watcher *watcher);

/* paused.c: counts the queued hits up to `time`. */
MUST_USE struct pevkit_error *paused_take(struct pevkit_watcher *watcher, uint64_t time);
void paused_close_queue(struct pevkit_watcher *watcher);

/* recording.c: these do nothing if no recording is wanted. */
MUST_USE struct pevkit_error *watch_recording_begin(struct pevkit_watcher *watcher);
MUST_USE struct pevkit_error *watch_recording_add(struct pevkit_watcher *watcher,
                                                  const struct pevkit_record *record);
MUST_USE struct pevkit_error *watch_recording_add_hit(const struct pevkit_watch *watch,
                                                      const struct pevkit_record *sample,
                                                      const struct sample_stack *stack);
void watch_recording_deinit(struct watch_recording *recording);
