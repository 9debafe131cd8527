/* Counting a known loop: with the raw ioctls, and then through an event set. */

#include "check/kit.h"
#include <sys/mman.h>

/* Gives the count of `work`, and expects none from the same work before and after. */
static uint64_t count_raw(struct perf_event_attr *attr, void (*work)(void))
{
    attr->disabled = 1;
    AUTO_CLOSE int fd = open_event(attr);
    work();
    expect_equal("the count before ENABLE", count_of(fd), 0);
    uint64_t count = count_during(fd, work);
    work();
    expect_equal("the count's growth after DISABLE", count_of(fd) - count, 0);
    control(fd, RESET, 0);
    expect_equal("the count after RESET", count_of(fd), 0);
    return count;
}

static uint64_t count_in_set(const char *name, void (*work)(void))
{
    struct pevkit_set *set = new_set();
    struct pevkit_reading readings[MOST_READINGS];
    expect_ok(pevkit_set_add(set, name));
    expect_ok(pevkit_set_start(set));
    work();
    expect_ok(pevkit_set_stop(set, readings));
    uint64_t count = sum_of_readings(set, readings, name);
    pevkit_set_destroy(set);
    return count;
}

static void expect_counts(struct perf_event_attr *attr, const char *name, void (*work)(void),
                          uint64_t least, uint64_t most)
{
    if (attr->type == PERF_TYPE_HARDWARE)
        need_counters();
    expect_between("the raw count", count_raw(attr, work), least, most);
    expect_between("an event set's count", count_in_set(name, work), least, most);
}

CHECK("count.hardware.instructions", "A loop of known length counts its instructions, within 2%.")
{
    expect_counts(INSTRUCTIONS(), "instructions:u", run_one_loop, LOOP, LOOP + LOOP / 50);
}

CHECK("count.hardware.branches", "A loop of known length counts its branches, within 2%.")
{
    expect_counts(HARDWARE(BRANCH_INSTRUCTIONS), "branches:u", run_one_loop, LOOP / 2,
                  LOOP / 2 + LOOP / 100);
}

enum {
    RANDOM_BRANCHES = 100000,
    SCATTERED_BYTES = 8 << 20,
    SCATTERED_STORES = 100000
};

static uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

static void branch_at_random(void)
{
    static uint64_t state;
    for (int i = 0; i < RANDOM_BRANCHES; i++)
        if ((state = next_random(state)) >> 63)
            __asm__ volatile("nop");
}

CHECK("count.hardware.branch-misses", "About half of a run of random branches are mispredicted.")
{
    expect_counts(HARDWARE(BRANCH_MISSES), "branch-misses:u", branch_at_random, RANDOM_BRANCHES / 4,
                  RANDOM_BRANCHES);
}

static void store_at_random(void)
{
    volatile char *memory = fresh_pages(SCATTERED_BYTES / page_size());
    uint64_t state = 0;
    for (int i = 0; i < SCATTERED_STORES; i++)
        memory[((state = next_random(state)) >> 32) % SCATTERED_BYTES] = 1;
    munmap((void *)memory, SCATTERED_BYTES);
}

/* Which cache these two mean differs between CPUs, so the bounds are wide. */
CHECK("count.hardware.cache-references", "Stores scattered over 8 MB count cache references.")
{
    expect_counts(HARDWARE(CACHE_REFERENCES), "cache-references:u", store_at_random, 1,
                  100 * SCATTERED_STORES);
}

CHECK("count.hardware.cache-misses", "Stores scattered over 8 MB count cache misses.")
{
    expect_counts(HARDWARE(CACHE_MISSES), "cache-misses:u", store_at_random, 1,
                  100 * SCATTERED_STORES);
}

static void fault_eight_batches(void)
{
    touch_pages(fresh_pages(8 * BATCH), 8 * BATCH);
}

CHECK("count.software.page-faults", "Page faults are the pages touched, and none while disabled.")
{
    /* By the time that it counts, the code has run once and takes few faults of its own. */
    expect_counts(FAULTS(), "page-faults:u", fault_eight_batches, 8 * BATCH, 8 * BATCH + 32);
}

#define SPIN_NS (4 * NS_PER_MS)

static uint64_t time_spun;

static void spin_and_sleep(void)
{
    uint64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    spin_ns(SPIN_NS);
    usleep(SPIN_NS / NS_PER_US / 2);
    time_spun = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start;
}

/* The event includes time that a hypervisor stole and the CPU clock does not, so one try may do. */
static void expect_cpu_time(struct perf_event_attr *attr, const char *name)
{
    for (int in_set = 0; in_set < 2; in_set++) {
        uint64_t count;
        int tries = 40;
        do
            count = in_set ? count_in_set(name, spin_and_sleep) : count_raw(attr, spin_and_sleep);
        while ((count < time_spun / 10 * 9 || count > time_spun / 10 * 11) && --tries);
        expect_near(in_set ? "an event set's nanoseconds" : "raw nanoseconds", count, time_spun,
                    10);
    }
}

CHECK("count.software.cpu-clock", "A task's cpu-clock is its thread's CPU time, within 10%.")
{
    expect_cpu_time(SOFTWARE(CPU_CLOCK), "cpu-clock:u");
}

CHECK("count.software.task-clock", "task-clock is the thread's CPU time, within 10%.")
{
    expect_cpu_time(SOFTWARE(TASK_CLOCK), "task-clock:u");
}
