/*
 * churn PROCESSES THREADS PAUSE_US: starts that many short processes, every other one with an exec,
 * and that many short threads beside each, pausing between them.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *unused)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 0;
    long processes = strtol(argv[1], NULL, 10), threads = strtol(argv[2], NULL, 10);
    for (long i = 0; i < processes; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(NULL);
            if (i % 2)
                execl("/proc/self/exe", argv[0], NULL);
            _exit(0);
        }
        for (long j = 0; j < threads; j++) {
            pthread_t thread;
            if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
                return 1;
        }
        int status;
        if (waitpid(child, &status, 0) != child || status)
            return 1;
        usleep((useconds_t)strtol(argv[3], NULL, 10));
    }
    puts("churned");
    return 0;
}
