/* Makes two processes on one CPU switch N times, and writes when they began and ended to "times".
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void pass(int from, int to, long count)
{
    for (char token; count > 0; count--)
        if (read(from, &token, 1) != 1 || write(to, &token, 1) != 1)
            exit(1);
}

int main(int argc, char **argv)
{
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    int there[2];
    int back[2];
    if (argc != 2 || sched_setaffinity(0, sizeof one, &one) != 0 || pipe(there) != 0 ||
        pipe(back) != 0 || write(back[1], "t", 1) != 1)
        return 1;
    long rounds = strtol(argv[1], NULL, 10) / 2;
    double start = now();
    if (fork() == 0) {
        pass(there[0], back[1], rounds);
        return 0;
    }
    pass(back[0], there[1], rounds);
    wait(NULL);
    FILE *times = fopen("times", "we");
    return !times || fprintf(times, "%.6f %.6f\n", start, now()) < 0 || fclose(times) != 0;
}
