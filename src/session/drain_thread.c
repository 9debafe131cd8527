#include "session/drain_thread.h"

#include "base/thread.h"
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

enum {
    BACKLOG_LIMIT = 256 << 20, /* beyond it the rings fill, and the kernel counts the loss */
    BACKLOG_RETRY_MS = 5,
    BYTES_WORTH_A_WAKE_UP = 512 << 10,
};

struct drain_thread {
    pthread_t thread;
    bool running;
    sem_t begun;
    sem_t prompt; /* it has taken its priority */
    struct ring_set *rings;
    struct collector *collector;
    bool eager;
    atomic_bool stopping;
    int stop_fd;
    int ready_fd;
    struct pevkit_error *_Atomic failure;
};

DEFINE_AUTO_POINTER(drain_thread)

static struct pevkit_error *drain_until_stopped(struct drain_thread *thread)
{
    size_t unannounced = 0;
    for (bool backed_up = false; !thread->stopping;) {
        /* A full ring wakes nobody. */
        TRY(ring_set_wait(thread->rings, thread->stop_fd, backed_up ? BACKLOG_RETRY_MS : -1));
        backed_up = collector_backlog(thread->collector) >= BACKLOG_LIMIT;
        if (backed_up)
            continue;
        size_t kept;
        TRY(collector_drain(thread->collector, &kept));
        unannounced += kept;
        if (thread->eager || unannounced >= BYTES_WORTH_A_WAKE_UP) {
            eventfd_write(thread->ready_fd, 1);
            unannounced = 0;
        }
    }
    return NULL;
}

static void *run(void *argument)
{
    struct drain_thread *thread = argument;
    pthread_setname_np(pthread_self(), "pevkit-drain");
    TEMP_FAILURE_RETRY(sem_wait(&thread->begun));
    /*
     * With every CPU busy, an ordinary thread may wait for longer than a small ring takes to fill.
     * Not for one that wakes at every record: its own system calls may be among the events.
     */
    if (!thread->eager)
        thread_run_promptly();
    sem_post(&thread->prompt);
    thread->failure = drain_until_stopped(thread);
    eventfd_write(thread->ready_fd, 1);
    return NULL;
}

struct pevkit_error *drain_thread_create(struct drain_thread **thread)
{
    AUTO(drain_thread) struct drain_thread *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    sem_init(&created->begun, 0, 0);
    sem_init(&created->prompt, 0, 0);
    created->stop_fd = eventfd(0, EFD_CLOEXEC);
    created->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (created->stop_fd < 0 || created->ready_fd < 0)
        return error_system(errno, "cannot prepare a thread to empty the rings");
    TRY(thread_start(&created->thread, run, created));
    created->running = true;
    *thread = TAKE(created);
    return NULL;
}

void drain_thread_destroy(struct drain_thread *thread)
{
    if (!thread)
        return;
    if (thread->running) {
        thread->stopping = true;
        sem_post(&thread->begun);
        eventfd_write(thread->stop_fd, 1);
        pthread_join(thread->thread, NULL);
    }
    pevkit_error_destroy(thread->failure);
    close_and_forget(&thread->stop_fd);
    close_and_forget(&thread->ready_fd);
    sem_destroy(&thread->begun);
    sem_destroy(&thread->prompt);
    free(thread);
}

void drain_thread_begin(struct drain_thread *thread, struct ring_set *rings,
                        struct collector *collector, bool eager)
{
    thread->rings = rings;
    thread->collector = collector;
    thread->eager = eager;
    sem_post(&thread->begun);
    /* On a busy machine the target's first burst would otherwise come before the thread's turn. */
    TEMP_FAILURE_RETRY(sem_wait(&thread->prompt));
}

struct pevkit_error *drain_thread_wait(struct drain_thread *thread, int other_fd, int timeout_ms,
                                       bool *ready)
{
    /* A wake-up may be left from rounds that the reader has taken since. */
    eventfd_read(thread->ready_fd, &(eventfd_t){0});
    TRY(atomic_exchange(&thread->failure, NULL));
    struct pollfd polled[] = {{.fd = thread->ready_fd, .events = POLLIN},
                              {.fd = other_fd, .events = POLLIN}};
    *ready = collector_has_rounds(thread->collector);
    if (*ready)
        return NULL;
    if (poll(polled, COUNT_OF(polled), timeout_ms) < 0 && errno != EINTR)
        return error_system(errno, "cannot wait for records");
    *ready = polled[0].revents != 0;
    return NULL;
}
