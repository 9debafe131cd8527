/* watched_writes N: writes `counter` N times, from a few frames down. */
#include <stdlib.h>

#ifdef WIDE /* `counter` is 512 bytes, and each write is to its next element */
volatile long counter[64];
#define CELL(value) counter[(value) % 64]
#else
volatile long counter;
#define CELL(value) counter
#endif

__attribute__((noinline)) void write_below(int depth, long value)
{
    if (depth)
        write_below(depth - 1, value);
    else
        CELL(value) = value;
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    long writes = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 1; i <= writes; i++)
        write_below(4, i);
    return 0;
}
