/* How an overflow gets a program's attention: poll, SIGIO and SIGTRAP. */
#include "check/kit.h"
#include <poll.h>

enum {
    PERIOD = 50,
    PATIENCE_MS = 2000 /* a wake-up may wait for the next interrupt */
};

static uint64_t polled(int fd, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    expect_success("poll", poll(&wanted, 1, timeout_ms));
    return (uint64_t)wanted.revents;
}

static void expect_wake_up_in_second_batch(struct perf_event_attr *attr)
{
    int fd = open_stream(attr)->fd;
    fault_batch();
    expect_equal("revents before the mark", polled(fd, 0), 0);
    fault_batch();
    expect_equal("revents after it", polled(fd, PATIENCE_MS), POLLIN);
    expect_equal("revents of the next poll", polled(fd, 0), 0);
}

CHECK("poll.wakeup-events", "Poll gives POLLIN once, after wakeup_events samples.")
{
    expect_wake_up_in_second_batch(SAMPLED_FAULTS(0, .wakeup_events = 2 * BATCH));
}

CHECK("poll.watermark",
      "With watermark, poll gives POLLIN once wakeup_watermark bytes are written.")
{
    expect_wake_up_in_second_batch(
        SAMPLED_FAULTS(0, .watermark = 1, .wakeup_watermark = (2 * BATCH - 1) * 16));
}

CHECK("poll.hang-up", "Poll gives POLLHUP when the measured task has gone, and not before.")
{
    pid_t child = stopped_child(fault_batch);
    int fd = stream_on(DUMMY(), child, -1)->fd;
    expect_equal("revents while it lives", polled(fd, 0), 0);
    run_to_end(child);
    expect_equal("POLLHUP afterwards", polled(fd, PATIENCE_MS) & POLLHUP, POLLHUP);
}

CHECK("poll.no-ring", "Poll gives POLLHUP for an event without a ring.")
{
    expect_equal("revents", polled(open_event(SAMPLED_FAULTS(0)), 0), POLLHUP);
}

/* One at a time, since overflows that come before the kernel has sent a signal share it. */
static void expect_signal_for_each(int fd, uint64_t periods)
{
    for (uint64_t done = 1; done <= periods; done++) {
        fault_until(fd, done * PERIOD);
        expect_signals(done);
    }
}

static void expect_signal_for_each_period(int fd)
{
    control(fd, ENABLE, 0);
    expect_signal_for_each(fd, 4);
}

CHECK("signal.overflow", "With O_ASYNC, each overflow sends the owner SIGIO.")
{
    int fd = open_event(FAULTS(.disabled = 1, .sample_period = PERIOD));
    signal_overflows(fd, 0);
    expect_signal_for_each_period(fd);
    expect_equal("the signal", (uint64_t)caught.last.si_signo, SIGIO);
}

CHECK("signal.descriptor", "With F_SETSIG, the signal carries the event's descriptor and POLL_IN.")
{
    int fd = open_event(FAULTS(.disabled = 1, .sample_period = PERIOD));
    signal_overflows(fd, SIGRTMIN);
    expect_signal_for_each_period(fd);
    expect_equal("si_fd", (uint64_t)caught.last.si_fd, (uint64_t)fd);
    expect_equal("si_code", (uint64_t)caught.last.si_code, POLL_IN);
}

CHECK("signal.refresh", "The last overflow that REFRESH allows is signalled with POLL_HUP.")
{
    int fd = open_event(FAULTS(.disabled = 1, .sample_period = PERIOD));
    signal_overflows(fd, SIGRTMIN);
    control(fd, REFRESH, 2);
    expect_signal_for_each(fd, 2);
    expect_equal("si_code", (uint64_t)caught.last.si_code, POLL_HUP);
}

static void expect_signals_in_this_thread(void)
{
    int fd = open_event(FAULTS(.disabled = 1, .sample_period = PERIOD));
    signal_overflows(fd, SIGRTMIN);
    expect_signal_for_each_period(fd);
    expect_equal("the thread that got it", (uint64_t)caught.thread, (uint64_t)gettid());
}

CHECK("signal.thread", "F_OWNER_TID sends the signal to that thread, and not to the first.")
{
    in_thread(expect_signals_in_this_thread);
}

enum {
    PERF_TRAP_CODE = 6,
    TRAP_DATA = 0x5eed
};

static int open_trapping(struct perf_event_attr *attr)
{
    since_linux(5, 13);
    catch_signal(SIGTRAP);
    attr->sigtrap = attr->remove_on_exec = 1;
    attr->sig_data = TRAP_DATA;
    return open_event(attr);
}

CHECK("sigtrap.overflow", "With sigtrap, each overflow raises SIGTRAP with TRAP_PERF and sig_data.")
{
    expect_signal_for_each_period(open_trapping(FAULTS(.disabled = 1, .sample_period = PERIOD)));
    expect_equal("si_code", (uint64_t)caught.last.si_code, PERF_TRAP_CODE);
    /* It follows si_addr, and glibc has no name for it. */
    struct cursor after_address = cursor_over(&caught.last.si_addr + 1, sizeof(uint64_t));
    expect_equal("si_perf_data", cursor_u64(&after_address), TRAP_DATA);
}

CHECK("sigtrap.thread", "An inherited sigtrap event raises SIGTRAP in the thread that overflowed.")
{
    open_trapping(FAULTS(.inherit = 1, .inherit_thread = 1, .sample_period = BATCH));
    pid_t thread = in_thread(fault_batch);
    expect_signals(1);
    expect_equal("the thread that got it", (uint64_t)caught.thread, (uint64_t)thread);
}

CHECK("sigtrap.watchpoint",
      "A watchpoint with sigtrap raises one SIGTRAP a store, and lets it finish.")
{
    static volatile uint64_t watched;
    open_trapping(WATCHPOINT(W, &watched, sizeof watched, .sample_period = 1,
                             .sample_type = PERF_SAMPLE_ADDR));
    for (uint64_t i = 1; i <= 3; i++)
        watched = i;
    expect_signals(3);
    expect_equal("si_addr", (uintptr_t)caught.last.si_addr, (uintptr_t)&watched);
}
