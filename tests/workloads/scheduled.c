/*
 * Threads with known scheduling. Each prints, as it ends, what the kernel has counted for it:
 * NAME TID VOLUNTARY FORCED RUNNING_NS RUNNABLE_NS
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 300,
    NAPS = 20,
    SPIN_NS = 60000000
};

static int pipes[2][2];

static void report(const char *name)
{
    char figures[128] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file && fgets(figures, sizeof figures, file))
        figures[strcspn(figures, "\n")] = '\0';
    if (file)
        fclose(file);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    dprintf(STDOUT_FILENO, "%s %d %ld %ld %s\n", name, gettid(), usage.ru_nvcsw, usage.ru_nivcsw,
            figures);
}

static void nap(int count)
{
    while (count-- > 0)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void *bounce(void *name)
{
    prctl(PR_SET_NAME, name);
    int own = strcmp(name, "pong") == 0;
    char ball = 0;
    for (int turn = own; turn < 2 * ROUNDS + own; turn++)
        if ((turn % 2 ? read(pipes[own][0], &ball, 1) : write(pipes[!own][1], &ball, 1)) != 1)
            exit(1);
    report(name);
    return NULL;
}

static void *spin(void *name)
{
    prctl(PR_SET_NAME, name);
    for (struct timespec used = {0}; used.tv_nsec < SPIN_NS;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    report(name);
    return NULL;
}

static void run_pair_on_one_cpu(void *(*body)(void *), char *first, char *second)
{
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, body, first);
    pthread_create(&threads[1], NULL, body, second);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *rename_and_exec(void *unused)
{
    prctl(PR_SET_NAME, "first-name");
    nap(NAPS);
    prctl(PR_SET_NAME, "second-name");
    nap(NAPS);
    execl("/proc/self/exe", "scheduled", "nap", "after-exec", NULL);
    return unused;
}

/* In a PID namespace of its own, where it may choose the next id. */
static int reuse_an_id(void)
{
    for (int life = 1; life <= 2; life++) {
        int next_id = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);
        if (next_id < 0 || write(next_id, "499", 3) != 3)
            return 3;
        close(next_id);
        if (fork() == 0) {
            const char *name = life == 1 ? "first-life" : "second-life";
            prctl(PR_SET_NAME, name);
            nap(life * NAPS);
            report(name);
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "bounce") == 0 && pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0) {
        run_pair_on_one_cpu(bounce, "ping", "pong");
    } else if (strcmp(mode, "compete") == 0) {
        run_pair_on_one_cpu(spin, "hare", "tortoise");
    } else if (strcmp(mode, "nap") == 0 && argc > 2) {
        prctl(PR_SET_NAME, argv[2]);
        nap(NAPS);
        report(argv[2]);
    } else if (strcmp(mode, "exec") == 0) {
        prctl(PR_SET_NAME, "leader");
        pthread_create(&(pthread_t){0}, NULL, rename_and_exec, NULL);
        pause();
    } else if (strcmp(mode, "reuse") == 0) {
        return reuse_an_id();
    } else if (strcmp(mode, "idle") == 0) {
        dprintf(STDOUT_FILENO, "ready\n");
        pause();
    } else {
        return 2;
    }
    return 0;
}
