/* two_phases FIRST_MS SECOND_MS [STATUS]: spends that much CPU time in each of two functions. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        for (volatile int i = 0; i < 200000; i++)
            ;
}

SEPARATE int first_phase(long milliseconds)
{
    spin(milliseconds);
    return 1;
}

SEPARATE int second_phase(long milliseconds)
{
    spin(milliseconds);
    return 2;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    puts("started");
    fflush(stdout);
    first_phase(strtol(argv[1], NULL, 10));
    second_phase(strtol(argv[2], NULL, 10));
    return argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
}
