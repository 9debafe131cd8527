/* Two threads write while the watcher, this program's parent, is stopped. One more write follows.
 */
#include <glob.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

volatile int balance;

struct racer {
    void (*write)(void);
    pthread_t thread;
    pid_t tid;
    sem_t go;
};

static sem_t started;

__attribute__((noinline)) static void innocent(void)
{
    balance = 1;
}

__attribute__((noinline)) static void guilty(void)
{
    balance = -1;
}

static void *run(void *argument)
{
    struct racer *racer = argument;
    racer->tid = gettid();
    sem_post(&started);
    while (sem_wait(&racer->go) != 0)
        continue;
    racer->write();
    return NULL;
}

static int is_stopped(const char *path)
{
    char line[512] = "";
    FILE *file = fopen(path, "r");
    if (!file)
        return 1;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return !name_end || name_end[2] == 't' || name_end[2] == 'T';
}

/* For all of a process's threads, if `tid` is 0. */
static void await_stop(pid_t pid, pid_t tid)
{
    char pattern[64];
    if (tid)
        snprintf(pattern, sizeof pattern, "/proc/%d/task/%d/stat", pid, tid);
    else
        snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", pid);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        while (!is_stopped(found.gl_pathv[i]))
            usleep(100);
    globfree(&found);
}

int main(void)
{
    struct racer racers[] = {{.write = innocent}, {.write = guilty}};
    sem_init(&started, 0, 0);
    for (int i = 0; i < 2; i++) {
        sem_init(&racers[i].go, 0, 0);
        pthread_create(&racers[i].thread, NULL, run, &racers[i]);
        while (sem_wait(&started) != 0)
            continue;
    }
    kill(getppid(), SIGSTOP);
    await_stop(getppid(), 0);
    for (int i = 0; i < 2; i++) {
        sem_post(&racers[i].go);
        await_stop(getpid(), racers[i].tid);
    }
    kill(getppid(), SIGCONT);
    for (int i = 0; i < 2; i++)
        pthread_join(racers[i].thread, NULL);
    guilty();
    return 0;
}
