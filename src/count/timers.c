#include "base/clock.h"
#include "kernel/user_counter.h"
#include <pevkit/count.h>
#include <pthread.h>
#ifdef __powerpc64__
#include <sys/platform/ppc.h>
#endif

static uint64_t cycles_per_second;

#if defined(__x86_64__)

struct instant {
    uint64_t cycles;
    uint64_t ns;
};

/* The tightest of a few tries, in case one was interrupted. */
static struct instant read_both_clocks(void)
{
    struct instant best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = cpu_read_timer();
        uint64_t ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        uint64_t width = cpu_read_timer() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct instant){before + width / 2, ns};
        }
    }
    return best;
}

static void find_timer_rate(void)
{
    struct instant start = read_both_clocks();
    struct instant end = start;
    while (end.ns - start.ns < 200 * NS_PER_US)
        end = read_both_clocks();
    cycles_per_second = (uint64_t)((unsigned __int128)(end.cycles - start.cycles) * NS_PER_SECOND /
                                   (end.ns - start.ns));
}

#elif defined(__aarch64__)

static void find_timer_rate(void)
{
    __asm__("mrs %0, cntfrq_el0" : "=r"(cycles_per_second));
}

#else

static void find_timer_rate(void)
{
    cycles_per_second = __ppc_get_timebase_freq();
}

#endif

uint64_t pevkit_cycles_per_second(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_timer_rate);
    return cycles_per_second;
}

uint64_t pevkit_real_ns(void)
{
    return clock_now_ns();
}

uint64_t pevkit_virtual_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t pevkit_real_cycles(void)
{
    return cpu_read_timer();
}

uint64_t pevkit_virtual_cycles(void)
{
    unsigned __int128 rate = pevkit_cycles_per_second();
    return (uint64_t)(rate * pevkit_virtual_ns() / NS_PER_SECOND);
}
