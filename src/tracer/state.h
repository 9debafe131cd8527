/* What the files of the tracer share. */
#pragma once

#include "tracer/doorbell.h"
#include "tracer/thread_table.h"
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

    struct thread_table table;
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

/* tracer.c */
void tracer_send_event(struct tracer *tracer, struct tracer_event event);
unsigned tracer_options_for(const struct tracer *tracer, const struct traced_thread *thread);
MUST_USE struct pevkit_error *tracer_add_thread(struct tracer *tracer, pid_t pid,
                                                struct traced_thread model,
                                                struct traced_thread **added);

/* seizing.c */
MUST_USE struct pevkit_error *tracer_seize_target(struct tracer *tracer);
