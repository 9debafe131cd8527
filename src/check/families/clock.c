/* use_clockid, and the timers that sample on the software clocks. */
#include "check/kit.h"

#define ON_CLOCK(clock) .use_clockid = 1, .clockid = (clock)

static void expect_sample_times_from(clockid_t clock)
{
    struct stream *stream = open_stream(SAMPLED_FAULTS(PERF_SAMPLE_TIME, ON_CLOCK(clock)));
    /* The kernel reads a copy of the clock that may be a little behind an adjustment. */
    uint64_t before = clock_read_ns(clock) - 10 * NS_PER_US;
    uint64_t time = sample_one_fault(stream).time;
    expect_between("the sample's time", time, before, clock_read_ns(clock) + 10 * NS_PER_US);
}

CHECK("clock.monotonic", "With use_clockid, sample times are those of either monotonic clock.")
{
    expect_sample_times_from(CLOCK_MONOTONIC);
    expect_sample_times_from(CLOCK_MONOTONIC_RAW);
}

CHECK("clock.calendar", "A software event, which needs no NMI, may use the clocks that can jump.")
{
    tolerate_stolen_time();
    expect_sample_times_from(CLOCK_REALTIME);
    expect_sample_times_from(CLOCK_BOOTTIME);
    expect_sample_times_from(CLOCK_TAI);
}

CHECK("clock.unusable", "A CPU-time clock as clockid gives EINVAL.")
{
    expect_refused(DUMMY(ON_CLOCK(CLOCK_THREAD_CPUTIME_ID)), EINVAL);
}

CHECK("clock.mixed", "Events on different clocks share neither a group nor a ring: EINVAL.")
{
    int first = open_stream(DUMMY(ON_CLOCK(CLOCK_MONOTONIC)))->fd;
    struct perf_event_attr *other = DUMMY(ON_CLOCK(CLOCK_MONOTONIC_RAW));
    expect_errno("a group", try_open(other, 0, -1, first, 0), EINVAL);
    expect_errno("a ring", ioctl(open_event(other), PERF_EVENT_IOC_SET_OUTPUT, first), EINVAL);
}

CHECK("clock.across-cpus", "Sample times keep their order as a task moves between CPUs.")
{
    int cpus[] = {nth_cpu(0), second_cpu()};
    struct stream *stream =
        open_stream(SAMPLED_FAULTS(PERF_SAMPLE_TIME, ON_CLOCK(CLOCK_MONOTONIC)));
    const char *page = fresh_pages(6);
    uint64_t previous = 0;
    for (size_t i = 0; i < 6; i++, page += page_size()) {
        move_to_cpu(cpus[i % 2]);
        touch_pages(page, 1);
        uint64_t time = expect_sample_at(stream, page).time;
        expect_at_least("a later sample's time", time, previous + 1);
        previous = time;
    }
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In the task's own time. The lower quartile, since steal time lengthens more gaps than it cuts. */
static uint64_t usual_gap_between_samples(struct perf_event_attr *attr)
{
    uint64_t gaps[40];
    attr->sample_type = PERF_SAMPLE_READ;
    struct stream *stream = open_stream(attr);
    uint64_t previous = 0;
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        spin_until_records(stream);
        struct record sample = expect_record(stream, SAMPLE);
        uint64_t time = cursor_u64(&sample.rest);
        gaps[i] = time - previous;
        previous = time;
    }
    qsort(gaps, COUNT_OF(gaps), sizeof *gaps, compare_gaps);
    return gaps[COUNT_OF(gaps) / 4];
}

CHECK("clock.timer-period",
      "cpu-clock samples a busy task once in each sample_period of nanoseconds.")
{
    tolerate_stolen_time();
    uint64_t gap = usual_gap_between_samples(SOFTWARE(CPU_CLOCK, .sample_period = NS_PER_MS));
    expect_near("nanoseconds between samples", gap, NS_PER_MS, 25);
}

CHECK("clock.timer-frequency",
      "With freq, task-clock samples a busy task sample_freq times a second.")
{
    tolerate_stolen_time();
    need_sample_rate(1000);
    uint64_t gap = usual_gap_between_samples(SOFTWARE(TASK_CLOCK, .freq = 1, .sample_freq = 1000));
    expect_near("nanoseconds between samples", gap, NS_PER_MS, 25);
}
