/* The innermost frame of the stack workloads. */
#pragma once

#include <time.h>

/* A function that keeps its name and its frame. STAY after a last call keeps it from being a jump.
 */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define STAY __asm__ volatile("")

#define SPIN_SECONDS 0.08

static volatile int sink;

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

FRAME static void spin(void)
{
    for (double end = cpu_seconds() + SPIN_SECONDS; cpu_seconds() < end;)
        for (int i = 0; i < 200000; i++)
            sink = i;
}
