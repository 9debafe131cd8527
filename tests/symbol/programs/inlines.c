/* Inlined calls, a cold path, and code that the linker can discard. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define TIMES_8(code) code code code code code code code code

volatile long sink;

INLINE long innermost(long value)
{
    sink = value;
    return value * sink;
}

INLINE long middle(long value)
{
    if (__builtin_expect(value == 12345, 0)) {
        printf("%ld\n", innermost(value + 1));
        abort();
    }
    return innermost(value) + innermost(sink);
}

/* Its lines start at address 0 once it is discarded, and reach over the code that is kept. */
void never_called(void)
{
    TIMES_8(TIMES_8(sink++; __asm__ volatile(".skip 128");)) /* NOLINT(bugprone-macro-*) */
}

__attribute__((noinline)) static long hidden(long count)
{
    long total = 0;
    for (long i = 0; i < count; i++)
        total += middle(i);
    return total;
}

long exported(long count)
{
    return hidden(count) + middle(count);
}

int main(int argc, char **argv)
{
    puts(argv[0]);
    return (int)exported((long)strlen(argv[argc - 1]));
}
