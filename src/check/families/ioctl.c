/* The ioctls and prctls that control an event. Those for rings and filters are with them. */
#include "check/kit.h"
#include <linux/bpf.h>
#include <sys/prctl.h>

CHECK("ioctl.enable", "A disabled event counts nothing until ENABLE.")
{
    int fd = open_event(FAULTS(.disabled = 1));
    fault_batch();
    expect_batches("faults before ENABLE", count_of(fd), 0);
    control(fd, ENABLE, 0);
    fault_batch();
    expect_batches("faults after ENABLE", count_of(fd), 1);
}

CHECK("ioctl.disable", "DISABLE freezes the count, and ENABLE goes on from there.")
{
    int fd = open_event(FAULTS());
    fault_batch();
    control(fd, DISABLE, 0);
    uint64_t frozen = count_of(fd);
    fault_batch();
    expect_equal("faults while disabled", count_of(fd) - frozen, 0);
    control(fd, ENABLE, 0);
    fault_batch();
    expect_batches("faults in all", count_of(fd), 2);
}

CHECK("ioctl.reset", "RESET sets the count to 0, and an enabled event counts on.")
{
    int fd = open_event(FAULTS());
    fault_batch();
    control(fd, RESET, 0);
    fault_batch();
    expect_batches("faults since RESET", count_of(fd), 1);
}

CHECK("ioctl.reset-keeps-times", "RESET leaves time_enabled and time_running as they are.")
{
    int fd = open_event(FAULTS(.read_format = BOTH_TIMES));
    fault_batch();
    control(fd, DISABLE, 0);
    struct timed_count before = timed_count_of(fd);
    control(fd, RESET, 0);
    struct timed_count after = timed_count_of(fd);
    expect_equal("the count", after.value, 0);
    expect_equal("time_enabled", after.enabled, before.enabled);
    expect_equal("time_running", after.running, before.running);
}

CHECK("ioctl.refresh", "REFRESH enables an event for that many overflows, then disables it.")
{
    struct stream *stream = open_stream(FAULTS(.disabled = 1, .sample_period = 50));
    control(stream->fd, REFRESH, 3);
    fault_until(stream->fd, 3 * 50);
    sleep_once(); /* the kernel may leave the disabling to an interrupt or a switch */
    fault_batch();
    expect_between("faults", count_of(stream->fd), 3 * 50, 4 * 50 - 1);
    expect_equal("samples", count_samples(stream), 3);
}

CHECK("ioctl.refresh-refused", "REFRESH of a counting or an inherited event gives EINVAL.")
{
    int inherited = open_event(FAULTS(.inherit = 1, .sample_period = 20));
    expect_errno("counting", ioctl(open_event(FAULTS()), PERF_EVENT_IOC_REFRESH, 1), EINVAL);
    expect_errno("inherited", ioctl(inherited, PERF_EVENT_IOC_REFRESH, 1), EINVAL);
}

CHECK("ioctl.period", "PERIOD changes the sample period at once.")
{
    struct stream *stream = open_stream(FAULTS(.disabled = 1, .sample_period = 1000000));
    control(stream->fd, PERIOD, &(uint64_t){16});
    control(stream->fd, ENABLE, 0);
    fault_batch();
    uint64_t samples = count_samples(stream);
    uint64_t periods = count_of(stream->fd) / 16;
    /* The change also ends the period in progress. */
    expect_between("samples", samples, MAXIMUM(periods, BATCH / 16), periods + 1);
}

CHECK("ioctl.period-refused", "PERIOD of 0, or for a counting event, gives EINVAL.")
{
    int sampling = open_event(FAULTS(.sample_period = 20));
    int counting = open_event(FAULTS());
    expect_errno("0", ioctl(sampling, PERF_EVENT_IOC_PERIOD, &(uint64_t){0}), EINVAL);
    expect_errno("counting", ioctl(counting, PERF_EVENT_IOC_PERIOD, &(uint64_t){20}), EINVAL);
}

CHECK("ioctl.id", "ID gives each event a number of its own, which does not change.")
{
    int first = open_event(DUMMY());
    uint64_t id = id_of(first);
    expect_at_least("a later event's id", id_of(open_event(DUMMY())), id + 1);
    expect_equal("the id through a duplicate", id_of(dup(first)), id);
}

CHECK("ioctl.set-bpf", "A program given to SET_BPF decides whether an overflow is sampled.")
{
    for (int keep = 0; keep < 2; keep++) {
        struct stream *stream = open_stream(SAMPLED_FAULTS(0));
        control(stream->fd, SET_BPF, load_bpf_program(BPF_PROG_TYPE_PERF_EVENT, keep));
        const char *pages = fresh_pages(BATCH);
        touch_pages(pages, BATCH);
        expect_equal(keep ? "samples that it keeps" : "samples that it drops",
                     count_samples_in(stream, pages, BATCH), keep ? BATCH : 0);
    }
}

CHECK("ioctl.query-bpf", "QUERY_BPF lists the programs on a tracepoint.")
{
    enum {
        ROOM = 64
    };
    int fd = open_event(TRACEPOINT("task/task_rename"));
    /* It returns 1, so the tracepoint's other users lose nothing. */
    int program = load_bpf_program(BPF_PROG_TYPE_TRACEPOINT, 1);
    control(fd, SET_BPF, program);
    struct perf_event_query_bpf *query = (void *)fresh_pages(1);
    query->ids_len = ROOM;
    control(fd, QUERY_BPF, query);
    uint64_t listed = 0;
    for (size_t i = 0; i < MINIMUM(query->prog_cnt, ROOM); i++)
        listed += query->ids[i] == bpf_program_id(program);
    expect_equal("times that our program is listed", listed, 1);
}

CHECK("ioctl.unknown", "An unknown ioctl gives ENOTTY.")
{
    expect_errno("ioctl", ioctl(open_event(DUMMY()), _IO('$', 0xfe), 0), ENOTTY);
}

CHECK("prctl.disable", "PR_TASK_PERF_EVENTS_DISABLE stops every event that the caller opened.")
{
    int fds[] = {open_event(FAULTS()), open_event(FAULTS())};
    fault_batch();
    expect_success("prctl", prctl(PR_TASK_PERF_EVENTS_DISABLE));
    fault_batch();
    expect_batches("the first event's faults", count_of(fds[0]), 1);
    expect_batches("the second event's faults", count_of(fds[1]), 1);
}

CHECK("prctl.enable", "PR_TASK_PERF_EVENTS_ENABLE starts the caller's events, on other tasks too.")
{
    pid_t child = stopped_child(fault_batch);
    int own = open_event(FAULTS(.disabled = 1));
    int other = open_on(FAULTS(.disabled = 1), child, -1);
    expect_success("prctl", prctl(PR_TASK_PERF_EVENTS_ENABLE));
    fault_batch();
    run_to_end(child);
    expect_batches("the caller's faults", count_of(own), 1);
    expect_batches("the child's faults", count_of(other), 1);
}

static void disable_own_events_and_fault(void)
{
    expect_success("prctl", prctl(PR_TASK_PERF_EVENTS_DISABLE));
    fault_batch();
}

CHECK("prctl.not-the-owner", "A task's prctl does not stop the events that another opened on it.")
{
    pid_t child = stopped_child(disable_own_events_and_fault);
    int fd = open_on(FAULTS(), child, -1);
    run_to_end(child);
    expect_batches("faults", count_of(fd), 1);
}
