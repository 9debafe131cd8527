/* Overflows of the CPU's counters. */
#include "check/kit.h"

/* Periods are long: slow interrupts would make the kernel lower its highest sample rate. */
enum {
    PERIODS = 20
};

static struct stream *open_sampling(struct perf_event_attr *attr)
{
    need_counters();
    return open_stream(attr);
}

/* In long loops, so that overflows must interrupt them and cannot wait for a system call. */
static void run_until_count(int fd, uint64_t count)
{
    for (int loops = 0; loops < 100 && count_of(fd) < count; loops++)
        run_loop(count);
    expect_at_least("the count", count_of(fd), count);
}

static void expect_sample_for_each_period(struct stream *stream)
{
    run_until_count(stream->fd, PERIODS * LOOP);
    uint64_t samples = count_samples(stream);
    uint64_t periods = count_of(stream->fd) / LOOP;
    expect_between("samples", samples, periods - 2, periods + 1);
}

CHECK("hardware.sample-cycles", "The cycle counter gives one sample for each period.")
{
    expect_sample_for_each_period(open_sampling(CYCLES(.sample_period = LOOP)));
}

CHECK("hardware.sample-instructions", "The instruction counter gives one sample for each period.")
{
    expect_sample_for_each_period(open_sampling(INSTRUCTIONS(.sample_period = LOOP)));
}

CHECK("hardware.period-ioctl", "PERIOD reprograms a counter that is already running.")
{
    struct stream *stream = open_sampling(CYCLES(.sample_period = 1000 * LOOP));
    control(stream->fd, PERIOD, &(uint64_t){LOOP});
    expect_sample_for_each_period(stream);
}

static void expect_samples_in_loop(struct stream *stream)
{
    run_until_count(stream->fd, PERIODS * LOOP);
    uint64_t inside = 0;
    for (struct record sample; (sample = next_of_type(stream, PERF_RECORD_SAMPLE)).type;)
        inside += is_in_work(sample.ip);
    expect_at_least("samples in the loop", inside, PERIODS * 3 / 4);
}

CHECK("hardware.sample-ip", "An overflow's ip is in the code that was running.")
{
    expect_samples_in_loop(
        open_sampling(CYCLES(.sample_period = LOOP, .sample_type = PERF_SAMPLE_IP)));
}

static struct stream *sample_if_offered(struct perf_event_attr *attr, const char *what)
{
    need_counters();
    return stream_over(open_if_offered(attr, what), attr, RING_PAGES);
}

CHECK("hardware.precise", "A PMU that takes precise_ip gives samples in the code that was running.")
{
    expect_samples_in_loop(sample_if_offered(
        CYCLES(.sample_period = LOOP, .sample_type = PERF_SAMPLE_IP, .precise_ip = 2),
        "precise sampling in user mode"));
}

CHECK("hardware.branch-stack", "PERF_SAMPLE_BRANCH_STACK holds the branches that were last taken.")
{
    struct stream *stream =
        sample_if_offered(CYCLES(.sample_period = LOOP, .sample_type = PERF_SAMPLE_BRANCH_STACK,
                                 .branch_sample_type = PERF_SAMPLE_BRANCH_ANY),
                          "branch records");
    run_until_count(stream->fd, PERIODS * LOOP);
    uint64_t inside = 0;
    for (struct record sample; (sample = next_of_type(stream, PERF_RECORD_SAMPLE)).type;) {
        uint64_t branches = cursor_u64(&sample.rest);
        expect_equal("the stack's bytes", sample.rest.remaining,
                     branches * sizeof(struct perf_branch_entry));
        struct perf_branch_entry last;
        cursor_copy(&sample.rest, &last, sizeof last);
        inside += is_in_work(last.from) && is_in_work(last.to);
    }
    expect_at_least("samples whose last branch is the loop's", inside, PERIODS / 2);
}

CHECK("hardware.frequency", "With freq, the kernel adjusts the period to give about that rate.")
{
    need_sample_rate(1000);
    struct stream *stream = open_sampling(CYCLES(.freq = 1, .sample_freq = 1000));
    /* It starts from a period of 1, and takes some ticks to settle. */
    uint64_t samples = 0;
    for (int tries = 0; tries < 20 && (samples < 20 || samples > 80); tries++) {
        control(stream->fd, ENABLE, 0);
        spin_ns(40 * NS_PER_MS);
        samples = count_samples(stream);
    }
    expect_between("samples in 40 ms", samples, 20, 80);
}

CHECK("hardware.refresh", "A counter signals each overflow that REFRESH allows, and then stops.")
{
    need_counters();
    int fd = open_event(CYCLES(.disabled = 1, .sample_period = LOOP));
    signal_overflows(fd, SIGRTMIN);
    control(fd, REFRESH, 3);
    run_until_count(fd, 3 * LOOP);
    expect_signals(3);
    uint64_t stopped = count_of(fd);
    run_one_loop();
    expect_equal("cycles after the last overflow", count_of(fd) - stopped, 0);
}
