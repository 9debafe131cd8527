#include "base/thread.h"

#include <sched.h>
#include <signal.h>

struct pevkit_error *thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure ? error_system(failure, "cannot start a thread") : NULL;
}

struct job {
    void *(*body)(void *);
    void *argument;
    pid_t tid;
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->tid = gettid();
    return job->body(job->argument);
}

struct pevkit_error *thread_run(void *(*body)(void *), void *argument)
{
    struct job job = {.body = body, .argument = argument};
    pthread_t thread;
    TRY(thread_start(&thread, run_job, &job));
    /* The join returns early in the thread's exit. */
    pthread_join(thread, NULL);
    while (tgkill(getpid(), job.tid, 0) == 0)
        sched_yield();
    return NULL;
}
