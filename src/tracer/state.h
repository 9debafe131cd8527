/* What the files of the tracer share. */
#pragma once

#include "base/hash_map.h"
#include "tracer/doorbell.h"
#include "tracer/tracer.h"
#include <pthread.h>
#include <semaphore.h>

struct report {
    pid_t tid;
    int status;
};

struct tracer {
    struct pevkit_session *session;
    struct tracer_client client;
    pthread_t thread;
    bool joinable;
    sem_t attached;
    struct doorbell doorbell;
    atomic_bool has_ended;
    struct pevkit_error *failure;

    struct hash_map threads;
    struct hash_map processes;
    VECTOR(struct report) reports; /* taken from the kernel and not yet handled, oldest first */
    struct hash_map newborn;       /* the first status of each whose creator is yet to report it */
    size_t tied_count;
    unsigned sleeps_before_looking;
    bool tick_is_due;
    bool leaving;
};

static inline bool sees_new_threads(const struct tracer *tracer)
{
    return tracer->client.follow_new || tracer->client.whole_processes;
}

static inline struct traced_thread *find_thread(const struct tracer *tracer, pid_t tid)
{
    return hash_map_find_pointer(&tracer->threads, (uint64_t)tid);
}

/* tracer.c */
void tracer_send_event(struct tracer *tracer, struct tracer_event event);
unsigned tracer_options_for(const struct tracer *tracer, const struct traced_thread *thread);
MUST_USE struct pevkit_error *tracer_add_thread(struct tracer *tracer, pid_t pid,
                                                struct traced_thread model,
                                                struct traced_thread **added);

/* seizing.c */
MUST_USE struct pevkit_error *tracer_seize_target(struct tracer *tracer);
