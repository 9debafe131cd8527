/* Reading counters and times in user space, through the control page. */
#include "check/kit.h"
#include "kernel/user_counter.h"

/* An always-inlined function cannot be called through a pointer in an unoptimised build. */
static uint64_t read_counter(uint32_t counter)
{
    return cpu_read_counter(counter);
}

static uint64_t read_timer(void)
{
    return cpu_read_timer();
}

static struct user_reading read_in_user_space(const struct perf_event_mmap_page *page, bool timed)
{
    struct counter_instructions cpu = {read_counter, read_timer};
    struct user_reading reading = {0};
    if (!user_counter_read(page, user_counter_spare_bits(page), cpu, timed, &reading))
        fail("the page's index: expected a counter, observed 0");
    return reading;
}

CHECK("user-read.value",
      "The page's offset plus the counter lies between two of the kernel's reads.")
{
    int fd;
    const struct perf_event_mmap_page *page = need_user_reads(INSTRUCTIONS(), &fd);
    run_one_loop();
    uint64_t before = count_of(fd);
    uint64_t value = read_in_user_space(page, false).value;
    expect_between("instructions", value, MAXIMUM(before, LOOP), count_of(fd));
}

CHECK("user-read.switch", "The kernel updates the page at a switch, so that reads stay right.")
{
    int fd;
    const struct perf_event_mmap_page *page = need_user_reads(INSTRUCTIONS(), &fd);
    const volatile uint32_t *lock = &page->lock;
    uint32_t sequence = *lock;
    uint64_t before = read_in_user_space(page, false).value;
    run_one_loop();
    sleep_once();
    expect_loops("instructions", read_in_user_space(page, false).value - before, 1);
    expect_at_least("the lock's advance", *lock - sequence, 2);
}

CHECK("user-read.disabled",
      "A disabled event's page has the index 0, and the whole count as offset.")
{
    int fd;
    const struct perf_event_mmap_page *page = need_user_reads(INSTRUCTIONS(), &fd);
    run_one_loop();
    control(fd, DISABLE, 0);
    expect_equal("index", page->index, 0);
    expect_equal("offset", (uint64_t)page->offset, count_of(fd));
}

CHECK("user-read.time", "With cap_user_time, the page and the CPU's timer give time_enabled.")
{
    tolerate_stolen_time();
    int fd;
    const struct perf_event_mmap_page *page =
        need_user_reads(INSTRUCTIONS(.read_format = BOTH_TIMES), &fd);
    if (!page->cap_user_time)
        skip("the page does not offer cap_user_time");
    spin_ns(2 * NS_PER_MS);
    uint64_t before = timed_count_of(fd).enabled;
    uint64_t enabled = read_in_user_space(page, true).enabled_ns;
    expect_between("nanoseconds", enabled, before - 10 * NS_PER_US,
                   timed_count_of(fd).enabled + 10 * NS_PER_US);
}
