/* A little of all that a binary can describe, as C and as C++. It is never run. */
#ifdef __cplusplus
namespace shapes
{
template <typename T> struct box {
    T side;
    __attribute__((always_inline)) T area() const
    {
        return side * side;
    }
};
struct base {
    short inherited;
};
} // namespace shapes
#define BASE : shapes::base
#define AREA(side) shapes::box<long>{side}.area()
#else
#define BASE
#define AREA(side) (side)
#endif

void outside(const volatile void *);

enum colour {
    RED = -1,
    GREEN
} colour;
typedef const volatile float ratio_type;
ratio_type ratio = 1;
char label[16];
int grid[2][3];
struct node BASE {
    struct node *next;
    union {
        double whole;
        unsigned char part;
    };
    int across : 9;
    enum colour colours[2];
} nodes[2], *head;

static inline __attribute__((always_inline)) long middle(long value)
{
    if (__builtin_expect(value == 12345, 0))
        __builtin_trap();
    outside(&value);
    return AREA(value);
}

/* A realigned stack of varying size needs expressions in the unwind table. */
__attribute__((noinline)) static long hidden(long count)
{
    static volatile long calls;
    __attribute__((aligned(64))) char aligned[64];
    outside(aligned);
    outside(__builtin_alloca(count));
    return middle(count) + calls++;
}

#ifndef __cplusplus
static long (*choose(void))(long)
{
    return hidden;
}
long chosen(long) __attribute__((ifunc("choose")));
long (*choice)(long) = chosen;
#endif

long exported(long count)
{
    outside(&ratio);
    return hidden(count) + middle(count);
}
