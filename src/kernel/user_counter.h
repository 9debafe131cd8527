/* Reading a hardware counter from user space, through its event's mapped page. */
#pragma once

#include "base/attributes.h"
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)

#define HAS_USER_COUNTERS true

ALWAYS_INLINE uint64_t cpu_read_counter(uint32_t counter)
{
    return __builtin_ia32_rdpmc((int)counter);
}

ALWAYS_INLINE uint64_t cpu_read_timer(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define HAS_USER_COUNTERS true

ALWAYS_INLINE uint64_t cpu_read_counter(uint32_t counter)
{
    /* A register's number is part of the instruction, so jump into a table of them. */
    uint64_t value;
    __asm__ volatile("adr %0, 1f\n"
                     "add %0, %0, %w1, uxtw #4\n"
                     "br %0\n"
                     "1:\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,"
                     "26,27,28,29,30\n"
                     "hint #36\n" /* bti j */
                     "mrs %0, pmevcntr\\n\\()_el0\n"
                     "b 2f\n"
                     "nop\n"
                     ".endr\n"
                     "hint #36\n"
                     "mrs %0, pmccntr_el0\n"
                     "b 2f\n"
                     "nop\n"
                     "hint #36\n"
                     "mrs %0, s3_3_c9_c4_0\n" /* Armv9.4's instruction counter */
                     "2:"
                     : "=&r"(value)
                     : "r"(counter));
    return value;
}

ALWAYS_INLINE uint64_t cpu_read_timer(void)
{
    uint64_t value;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
}

#else

#define HAS_USER_COUNTERS false

ALWAYS_INLINE uint64_t cpu_read_counter(uint32_t counter)
{
    (void)counter;
    __builtin_unreachable();
}

ALWAYS_INLINE uint64_t cpu_read_timer(void)
{
    return __builtin_ppc_get_timebase();
}

#endif

/* The instructions are parameters so that tests can stand in for them. */
struct counter_instructions {
    uint64_t (*read_counter)(uint32_t counter);
    uint64_t (*read_timer)(void);
};

#define CPU_INSTRUCTIONS ((struct counter_instructions){cpu_read_counter, cpu_read_timer})

struct user_reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

ALWAYS_INLINE uint64_t
user_counter_ns_since_update(const volatile struct perf_event_mmap_page *page, uint64_t cycles)
{
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    return page->time_offset +
           (uint64_t)((unsigned __int128)cycles * page->time_mult >> (page->time_shift & 63));
}

/* How much narrower than 64 bits the event's counter is, which never changes. */
static inline unsigned user_counter_spare_bits(const struct perf_event_mmap_page *page)
{
    return -(unsigned)page->pmc_width & 63;
}

/*
 * Only the measured thread may call this: the page offers an index whichever CPU the event is on.
 * False means that read(2) is needed. Without `exact_times` both times are those of the page's last
 * update, which still gives their difference.
 */
ALWAYS_INLINE bool user_counter_read(const volatile struct perf_event_mmap_page *page,
                                     unsigned spare_bits, struct counter_instructions cpu,
                                     bool exact_times, struct user_reading *reading)
{
    /* The kernel updates the page on this CPU, so volatile order is all that is needed. */
    uint32_t sequence;
    do {
        sequence = page->lock;
        uint32_t index = page->index;
        if (UNLIKELY(index == 0 || (exact_times && !page->cap_user_time)))
            return false;
        int64_t counter = (int64_t)(cpu.read_counter(index - 1) << spare_bits) >> spare_bits;
        reading->value = (uint64_t)page->offset + (uint64_t)counter;
        uint64_t elapsed = exact_times ? user_counter_ns_since_update(page, cpu.read_timer()) : 0;
        reading->enabled_ns = page->time_enabled + elapsed;
        reading->running_ns = page->time_running + elapsed;
    } while (UNLIKELY(page->lock != sequence));
    return true;
}
