/* Spends its time in main;outer;spin, whose last two only a full symbol table names. */
#include "../stacks/spin.h"

FRAME static void outer(void)
{
    spin();
    STAY;
}

/* With an argument, it ends after a few milliseconds. */
int main(int argc, char **argv)
{
    (void)argv;
    if (argc == 1)
        outer();
    while (cpu_seconds() < 0.005)
        for (int i = 0; i < 100000; i++)
            sink = i;
    return 0;
}
