/* Uprobes, through their PMU, which defines nothing that could outlast the event. */
#include "check/kit.h"
#include "kernel/pmu.h"

enum {
    CALLS = 100
};

/* It has no entry but its first instruction, since it needs no table of contents on POWER. */
__attribute__((noinline, no_sanitize("address", "undefined"))) static long probed(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

static void call_probed(void)
{
    long (*volatile function)(long) = probed;
    long sum = 0;
    for (int i = 0; i < CALLS; i++)
        sum = function(sum);
    expect_equal("the probed function's result", (uint64_t)sum, CALLS);
}

static struct perf_event_attr *as_uprobe(struct perf_event_attr *attr, bool on_return)
{
    struct pmu_format return_bit;
    if (!pmu_type("uprobe", &attr->type) || !pmu_format("uprobe", "retprobe", &return_bit))
        skip("this kernel has no uprobe PMU");
    attr->config = on_return ? return_bit.mask : 0;
    attr->uprobe_path = (uintptr_t) "/proc/self/exe";
    attr->probe_offset = own_file_offset((uintptr_t)probed);
    return attr;
}

CHECK("uprobe.count", "A uprobe counts each call in its own task, and the function still works.")
{
    int fd = open_event(as_uprobe(EVENT(0), false));
    call_probed();
    in_child(call_probed);
    expect_equal("calls", count_of(fd), CALLS);
}

static struct stream *sample_calls(bool on_return)
{
    struct stream *stream = open_stream(
        as_uprobe(EVENT(0, .sample_period = 1, .sample_type = PERF_SAMPLE_IP), on_return));
    call_probed();
    return stream;
}

CHECK("uprobe.sample", "A uprobe's sample has the probed instruction as its ip.")
{
    expect_equal("ip", expect_record(sample_calls(false), SAMPLE).ip, (uintptr_t)probed);
}

CHECK("uprobe.return", "A return probe fires once for each return, which still reaches the caller.")
{
    struct stream *stream = sample_calls(true);
    expect_equal("whether ip is the function's entry",
                 expect_record(stream, SAMPLE).ip == (uintptr_t)probed, false);
    expect_equal("returns", count_of(stream->fd), CALLS);
}

CHECK("uprobe.close", "Closing a uprobe puts the original instruction back.")
{
    const volatile uint8_t *code = (const void *)probed;
    uint8_t original = *code;
    int fd = open_event(as_uprobe(EVENT(0), false));
    expect_equal("whether the probe changed the code", *code != original, true);
    close(fd);
    expect_equal("the first byte afterwards", *code, original);
}

CHECK("uprobe.no-file", "A uprobe in a file that does not exist gives ENOENT.")
{
    struct perf_event_attr *attr = as_uprobe(EVENT(0), false);
    attr->uprobe_path = (uintptr_t) "/proc/self/absent";
    expect_refused(attr, ENOENT);
}
