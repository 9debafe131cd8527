/* busy_pool THREADS MS: starts the threads, says so, and has each spend MS of CPU time. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t all_started;
static long milliseconds;

static long thread_milliseconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

void *pool_worker(void *argument)
{
    pthread_barrier_wait(&all_started);
    while (thread_milliseconds() < milliseconds)
        for (volatile int i = 0; i < 100000; i++)
            ;
    return argument;
}

int main(int argc, char **argv)
{
    static pthread_t threads[1000];
    unsigned count = argc == 3 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    if (count == 0 || count > 1000)
        return 2;
    milliseconds = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, pool_worker, NULL) != 0)
            return 1;
    puts("started");
    fflush(stdout);
    pthread_barrier_wait(&all_started);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
