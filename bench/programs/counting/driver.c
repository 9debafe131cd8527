/* DRIVER first|read|start-stop|region|hardware-read: prints seconds for each, or instructions. */
#include "contender.h"
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    BATCHES = 40,
    BATCH_SIZE = 2000
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void read_once(void)
{
    contender_read();
}

/* The best batch, since other work can only slow one down. */
static double seconds_for(void (*operation)(void))
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        for (int i = 0; i < BATCH_SIZE; i++)
            operation();
        double each = (now() - start) / BATCH_SIZE;
        best = each < best ? each : best;
    }
    return best;
}

/* The distance between two readings is one whole read, with the call. */
static double instructions_for_a_read(void)
{
    contender_read();
    uint64_t first = contender_read();
    return (double)(contender_read() - first);
}

static double measure(const char *operation)
{
    if (strcmp(operation, "region") == 0)
        return seconds_for(contender_region);
    bool hardware = strcmp(operation, "hardware-read") == 0;
    double start = now();
    contender_start(hardware);
    if (strcmp(operation, "first") == 0)
        return now() - start;
    if (hardware)
        return instructions_for_a_read();
    return seconds_for(strcmp(operation, "read") == 0 ? read_once : contender_stop_and_start);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    printf("figure %g\n", measure(argv[1]));
    return 0;
}
