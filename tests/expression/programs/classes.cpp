#include "places.h"
#include <atomic>
#include <link.h>
#include <unistd.h>

FILE *truth;

struct First {
    long first = 1;
};
struct Second {
    int second = 2;
};
struct Shared {
    int shared = 0;
};

namespace outer
{
namespace inner
{
struct Both : First, Second, virtual Shared {
    static int instances;
    int own = 3;
} both;
int Both::instances = 4;
int twice = 5;
std::atomic<int> atomic{-1};
} // namespace inner
} // namespace outer

namespace other
{
int twice = 6;
int &alias = twice;
__attribute__((noinline)) void overloaded(int)
{
    static volatile int calls = 7;
    TELL_AS("other::overloaded::calls", calls, "7");
}
__attribute__((noinline)) void overloaded(double)
{
}
} // namespace other

namespace
{
volatile int unnamed = 8;
}

template <typename T, int N> struct Box {
    static T content;
};
template <typename T, int N> T Box<T, N>::content = N;

static int tell_program(dl_phdr_info *object, size_t, void *path)
{
    return fprintf(truth, "object\t%s\t%#lx\t0\t-\n", static_cast<char *>(path), object->dlpi_addr);
}

int main(int, char **argv)
{
    using namespace outer::inner;
    truth = fopen("truth", "w");
    dl_iterate_phdr(tell_program, argv[0]);
    TELL(outer::inner::both.second, "2");
    TELL(both.own, "3");
    TELL(Both::instances, "4");
    TELL(::other::twice, "6");
    TELL(other::alias, "6");
    TELL(unnamed, "8");
    TELL((Box<short, 9>::content), "9");
    TELL_CODE("_ZN5other10overloadedEi", static_cast<void (*)(int)>(other::overloaded));
    other::overloaded(argv ? 1 : 0);
    fclose(truth);
    puts("ready");
    fflush(stdout);
    return pause();
}
