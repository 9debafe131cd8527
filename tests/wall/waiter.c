/*
 * Waits in known ways: waiter MODE [COUNT]. Each thread that has worked prints a line as it ends:
 * its name, and in nanoseconds its life, its CPU time by getrusage, and its wait by schedstat.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static long count;
static volatile long sink;

static long long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

OWN_FRAME static void spin(long microseconds)
{
    long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 10000; i++)
            sink++;
}

OWN_FRAME static void long_nap(void)
{
    usleep(100000);
    sink++;
}

OWN_FRAME static void short_nap(void)
{
    usleep(200);
    sink++;
}

OWN_FRAME static void other_nap(void)
{
    usleep(200);
    sink--;
}

static void take_first_cpu(void)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    int first = 0;
    while (!CPU_ISSET(first, &cpus))
        first++;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

struct job {
    const char *name;
    void (*work)(void);
    long long start;
    pthread_t thread;
};

static void *run_job(void *argument)
{
    const struct job *job = argument;
    long long began = read_clock(CLOCK_MONOTONIC);
    pthread_setname_np(pthread_self(), job->name);
    job->work();
    char figures[80] = "";
    struct rusage usage;
    sched_yield(); /* brings the scheduler's figures up to date */
    if (read(open("/proc/thread-self/schedstat", O_RDONLY), figures, sizeof figures - 1) <= 0)
        strcpy(figures, "0 -1");
    getrusage(RUSAGE_THREAD, &usage);
    printf("%s %d %lld %lld %lld %lld\n", job->name, gettid(),
           read_clock(CLOCK_MONOTONIC) - job->start,
           (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
               (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL,
           strtoll(strchr(figures, ' '), NULL, 10), began - job->start);
    return NULL;
}

static void run_jobs(struct job *jobs, int job_count)
{
    for (int i = 0; i < job_count; i++) {
        jobs[i].start = read_clock(CLOCK_MONOTONIC);
        pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]);
    }
    for (int i = 0; i < job_count; i++)
        pthread_join(jobs[i].thread, NULL);
}

OWN_FRAME static void spin_and_nap(void)
{
    spin(100000);
    long_nap();
    sink++;
}

/* Two kinds of wait take turns, with different depths of stack. */
OWN_FRAME static void alternate(void)
{
    for (long i = 0; i < count; i++) {
        short_nap();
        other_nap();
    }
}

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

OWN_FRAME static void update_ledger(void)
{
    pthread_mutex_lock(&ledger_lock);
    spin(100);
    pthread_mutex_unlock(&ledger_lock);
    sink++;
}

OWN_FRAME static void convoy(void)
{
    for (long i = 0; i < count; i++) {
        update_ledger();
        spin(10);
    }
}

OWN_FRAME static void commit(void)
{
    int fd = open("journal", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (long i = 0; i < count; i++)
        if (write(fd, "entry\n", 6) != 6 || fsync(fd) != 0)
            exit(1);
    unlink("journal");
}

static int there[2], back[2];

OWN_FRAME static void serve(void)
{
    char ball = 0;
    for (long i = 0; i < count; i++)
        if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
            exit(1);
}

OWN_FRAME static void answer(void)
{
    char ball;
    for (long i = 0; i < count; i++)
        if (read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
            exit(1);
}

OWN_FRAME static void idle_forever(void)
{
    puts("ready");
    fflush(stdout);
    pause();
    sink++;
}

/* After so many harmless calls, a sampler on ptrace no longer stops it at each. */
static void call_often(void)
{
    for (int i = 0; i < 600; i++)
        getppid();
}

OWN_FRAME static void work_after_forks(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL); /* SIGCHLD would be another stop */
    call_often();
    for (int i = 0; i < 100; i++)
        if (fork() == 0 || wait(NULL) < 0)
            _exit(0);
    spin(100000);
    sink++;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    if (strcmp(mode, "rivals") == 0) {
        take_first_cpu();
        run_jobs((struct job[]){{"first", spin_and_nap}, {"second", spin_and_nap}}, 2);
    } else if (strcmp(mode, "alternate") == 0) {
        run_jobs((struct job[]){{"napper", alternate}}, 1);
    } else if (strcmp(mode, "convoy") == 0) {
        struct job clerk = {"clerk", convoy};
        run_jobs((struct job[]){clerk, clerk, clerk, clerk}, 4);
    } else if (strcmp(mode, "fsync") == 0) {
        commit();
    } else if (strcmp(mode, "rally") == 0 && pipe(there) == 0 && pipe(back) == 0) {
        take_first_cpu();
        run_jobs((struct job[]){{"server", serve}, {"answerer", answer}}, 2);
    } else if (strcmp(mode, "forks") == 0) {
        work_after_forks();
    } else if (strcmp(mode, "exec") == 0) {
        call_often();
        long_nap();
        execl("/proc/self/exe", "waiter", "spin", "1", NULL);
    } else if (strcmp(mode, "spin") == 0) {
        spin(count * 1000);
    } else if (strcmp(mode, "idle") == 0) {
        idle_forever();
    } else {
        return 2;
    }
    return 0;
}
