/* Spends its time in main;outer;spin, whose last two only a full symbol table names. */
#include "../stacks/spin.h"

#include <string.h>
#include <unistd.h>

FRAME static void outer(void)
{
    spin();
    STAY;
}

/* Then it runs the program that is given, which with the argument "briefly" lasts 3 ms. */
int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "briefly") == 0) {
        for (double end = cpu_seconds() + 0.003; cpu_seconds() < end;)
            for (int i = 0; i < 100000; i++)
                sink = i;
        return 0;
    }
    outer();
    return argc > 1 && execv(argv[1], argv + 1) != 0;
}
