#include "session/drain_thread.h"

#include "base/clock.h"
#include "base/thread.h"
#include "session/lift_crew.h"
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
    pid_t process; /* in which the thread runs, or 0. A forked child shares `stop_fd` */
    sem_t begun;
    bool is_eager;
    sem_t settled; /* posted when it has taken its priority, and when it has begun */
    bool is_real_time;
    struct ring_set *rings;
    struct collector *collector;
    struct drain_plan plan;
    atomic_int next_cpu; /* or -1 */
    atomic_bool stopping;
    int stop_fd;
    int ready_fd;
    struct pevkit_error *_Atomic failure;
};

DEFINE_AUTO_POINTER(drain_thread)

static struct pevkit_error *wait_for_records(struct drain_thread *thread, bool backed_up)
{
    /* A full ring wakes nobody. */
    if (!thread->plan.pace_ns)
        return ring_set_wait(thread->rings, thread->stop_fd, backed_up ? BACKLOG_RETRY_MS : -1);
    struct timespec pace = clock_timespec(thread->plan.pace_ns);
    ppoll(&(struct pollfd){.fd = thread->stop_fd, .events = POLLIN}, 1, &pace, NULL);
    return NULL;
}

static struct pevkit_error *drain_until_stopped(struct drain_thread *thread)
{
    sem_post(&thread->settled);
    size_t unannounced = 0;
    for (bool backed_up = false; !thread->stopping;) {
        TRY(wait_for_records(thread, backed_up));
        backed_up = collector_backlog(thread->collector) >= BACKLOG_LIMIT;
        if (backed_up)
            continue;
        size_t kept;
        TRY(collector_drain(thread->collector, &kept));
        unannounced += kept;
        if (thread->is_eager || unannounced >= BYTES_WORTH_A_WAKE_UP) {
            eventfd_write(thread->ready_fd, 1);
            unannounced = 0;
        }
        int cpu = atomic_exchange(&thread->next_cpu, -1);
        if (cpu >= 0 && cpu != sched_getcpu())
            thread_move(cpu);
    }
    return NULL;
}

/* Made here, a crew has this thread's short slice, and none of the caller's events. */
static struct pevkit_error *keep_crew_until_stopped(struct drain_thread *thread)
{
    AUTO(lift_crew) struct lift_crew *crew = NULL;
    struct spill *spill = thread->plan.spill;
    struct pevkit_error *error = NULL;
    /* The user's other programs may have taken most of the limit on threads. */
    if (error_discard(lift_crew_create(thread->rings, spill, thread->plan.crew_size,
                                       thread->ready_fd, &crew)))
        error = lift_crew_create(thread->rings, spill, 1, thread->ready_fd, &crew);
    sem_post(&thread->settled);
    if (!error)
        TEMP_FAILURE_RETRY(eventfd_read(thread->stop_fd, &(eventfd_t){0}));
    return error;
}

static void *run(void *argument)
{
    struct drain_thread *thread = argument;
    pthread_setname_np(pthread_self(), "pevkit-drain");
    /*
     * With every CPU busy, an ordinary thread may wait for longer than a small ring takes to fill.
     * Not for one that wakes at every record: its own system calls may be among the events.
     */
    thread->is_real_time = !thread->is_eager && thread_run_promptly();
    sem_post(&thread->settled);
    TEMP_FAILURE_RETRY(sem_wait(&thread->begun));
    thread->failure = (thread->plan.spill ? keep_crew_until_stopped : drain_until_stopped)(thread);
    eventfd_write(thread->ready_fd, 1);
    return NULL;
}

struct pevkit_error *drain_thread_create(bool is_eager, struct drain_thread **thread)
{
    AUTO(drain_thread) struct drain_thread *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->next_cpu = -1;
    created->is_eager = is_eager;
    sem_init(&created->begun, 0, 0);
    sem_init(&created->settled, 0, 0);
    created->stop_fd = eventfd(0, EFD_CLOEXEC);
    created->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (created->stop_fd < 0 || created->ready_fd < 0)
        return error_system(errno, "cannot prepare a thread to empty the rings");
    TRY(thread_start(&created->thread, run, created));
    created->process = getpid();
    TEMP_FAILURE_RETRY(sem_wait(&created->settled));
    *thread = TAKE(created);
    return NULL;
}

void drain_thread_destroy(struct drain_thread *thread)
{
    if (!thread)
        return;
    if (thread->process == getpid()) {
        thread->stopping = true;
        sem_post(&thread->begun);
        eventfd_write(thread->stop_fd, 1);
        pthread_join(thread->thread, NULL);
    }
    pevkit_error_destroy(thread->failure);
    close_and_forget(&thread->stop_fd);
    close_and_forget(&thread->ready_fd);
    sem_destroy(&thread->begun);
    sem_destroy(&thread->settled);
    free(thread);
}

bool drain_thread_is_real_time(const struct drain_thread *thread)
{
    return thread->is_real_time;
}

void drain_thread_begin(struct drain_thread *thread, struct ring_set *rings,
                        struct collector *collector, struct drain_plan plan)
{
    thread->rings = rings;
    thread->collector = collector;
    thread->plan = plan;
    sem_post(&thread->begun);
    /* On a busy machine the target's first burst would otherwise come before the thread's turn. */
    TEMP_FAILURE_RETRY(sem_wait(&thread->settled));
}

void drain_thread_follow(struct drain_thread *thread, int cpu, const cpu_set_t *allowed)
{
    /* Frees it if a task of higher priority took the last CPU just as it moved there. */
    pthread_setaffinity_np(thread->thread, sizeof *allowed, allowed);
    thread->next_cpu = cpu;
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
