#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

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

void thread_init_urgent_lock(pthread_mutex_t *lock)
{
    pthread_mutexattr_t settings;
    pthread_mutexattr_init(&settings);
    pthread_mutexattr_setprotocol(&settings, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(lock, &settings);
}

static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static void free_setup_lock(void)
{
    setup_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, free_setup_lock);
}

void thread_lock_setup(void)
{
    pthread_mutex_lock(&setup_lock);
}

void thread_unlock_setup(void)
{
    pthread_mutex_unlock(&setup_lock);
}

void thread_move(int cpu)
{
    cpu_set_t allowed;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
        sched_setaffinity(0, sizeof only, &only) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

struct precedence precedence_take(void)
{
    const int steps = 20;
    int niceness = getpriority(PRIO_PROCESS, 0);
    return (struct precedence){setpriority(PRIO_PROCESS, 0, niceness - steps) == 0, niceness};
}

void precedence_deinit(struct precedence *precedence)
{
    if (precedence->is_taken)
        setpriority(PRIO_PROCESS, 0, precedence->former_niceness);
    precedence->is_taken = false;
}

bool thread_run_promptly(void)
{
    int policy = sched_getscheduler(0);
    if (policy != SCHED_OTHER)
        return policy == SCHED_FIFO || policy == SCHED_RR;
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0)
        return true;
    /* From Linux 6.12 any user may ask for a short slice, which preempts longer ones on waking. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } short_slice = {
        .size = sizeof short_slice, .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = 100000};
    syscall(SYS_sched_setattr, 0, &short_slice, 0);
    return false;
}
