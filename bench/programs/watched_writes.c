/* watched_writes N: writes `counter` N times, from a few frames down. */
#include <stdlib.h>

volatile long counter;

__attribute__((noipa)) static void write_below(int depth, long value)
{
    if (depth)
        write_below(depth - 1, value);
    else
        counter = value;
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    long writes = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 1; i <= writes; i++)
        write_below(4, i);
    return 0;
}
