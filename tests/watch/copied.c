/* Functions that gcc copies at -O2. Each is called ten times, and once more through a pointer. */
#include <stdio.h>

volatile int total;

int inlined(int step)
{
    return total += step;
}

int folded(int step)
{
    return step;
}

int split(int step)
{
    if (__builtin_expect(step < 5, 1))
        return 1;
    for (int i = 0; i < step; i++) {
        printf("%d", total);
        printf("%d", total + 1);
        printf("%d", total + 2);
        printf("%d", total + 3);
        total++;
    }
    return 2;
}

__attribute__((noinline)) static int cloned(int step, int turns)
{
    for (int i = 0; i < turns; i++)
        total += step;
    return total;
}

__attribute__((noinline)) static int only_cloned(int step, int turns)
{
    for (int i = 0; i < turns; i++)
        total -= step;
    return total;
}

__attribute__((noinline)) int whole(int step)
{
    return total ^= step;
}

int (*volatile pointers[])(int) = {inlined, folded, split, whole};
int (*volatile to_cloned)(int, int) = cloned;

int main(int argc, __attribute__((unused)) char **argv)
{
    for (int i = 0; i < 10; i++) {
        inlined(i);
        folded(i);
        total += split(argc + (i & 1));
        cloned(i, 7);
        only_cloned(i, 7);
        whole(i);
    }
    for (int i = 0; i < 4; i++)
        pointers[i](1);
    to_cloned(1, 1);
    return 0;
}
