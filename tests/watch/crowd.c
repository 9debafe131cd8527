/* crowd THREADS HITS: that many threads write together, back to back, and HITS times in all. */
#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 1024
};

volatile long counter;

static long hits_each;
static pthread_barrier_t gathered;

__attribute__((noinline)) static void write_often(void)
{
    for (long i = 0; i < hits_each; i++)
        counter = i;
}

static void *run(void *argument)
{
    pthread_barrier_wait(&gathered);
    write_often();
    return argument;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    hits_each = strtol(argv[2], NULL, 10) / count;
    pthread_barrier_init(&gathered, NULL, (unsigned)count);
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, NULL) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
