#include "support/known_work.h"

#include "base/clock.h"
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static cpu_set_t allowed_cpus;

/* Unchecked, since the sanitizer's own memory would fault as well. */
__attribute__((no_sanitize("address"))) void fault_pages(size_t count)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap((void *)memory, count * page);
}

void spin_cpu_ms(uint64_t milliseconds)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * NS_PER_MS;
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        run_instructions(100000);
}

__attribute__((constructor)) static void remember_allowed_cpus(void)
{
    sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus);
}

bool move_to_nth_cpu(int n)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed_cpus) || n-- > 0)
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        return sched_setaffinity(0, sizeof one, &one) == 0;
    }
    return false;
}

void move_anywhere(void)
{
    sched_setaffinity(0, sizeof allowed_cpus, &allowed_cpus);
}
