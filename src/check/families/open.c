/* What perf_event_open(2) refuses, and with which errno. */
#include "check/kit.h"
#include "kernel/sysctl.h"
#include <fcntl.h>
#include <sys/resource.h>

CHECK("open.bad-pointer", "An attr at an invalid address gives EFAULT.")
{
    expect_refused(NULL, EFAULT);
}

CHECK("open.unknown-flag", "An unknown bit in flags gives EINVAL.")
{
    expect_errno("perf_event_open", try_open(DUMMY(), 0, -1, -1, 1UL << 30), EINVAL);
}

CHECK("open.unknown-type", "A type that no PMU has gives ENOENT.")
{
    expect_refused(EVENT(INT32_MAX), ENOENT);
}

CHECK("open.unknown-config", "A software event that does not exist gives ENOENT.")
{
    expect_refused(EVENT(PERF_TYPE_SOFTWARE, .config = 0xffff), ENOENT);
}

CHECK("open.no-target", "pid -1 together with cpu -1 gives EINVAL.")
{
    expect_errno("perf_event_open", try_open(DUMMY(), -1, -1, -1, 0), EINVAL);
}

CHECK("open.no-such-cpu", "A CPU number past the last possible one gives EINVAL.")
{
    expect_errno("perf_event_open", try_open(DUMMY(), 0, INT32_MAX, -1, 0), EINVAL);
}

CHECK("open.no-such-process", "A pid that names no task gives ESRCH.")
{
    expect_errno("perf_event_open", try_open(DUMMY(), INT32_MAX, -1, -1, 0), ESRCH);
}

CHECK("open.bad-group", "A group_fd that is closed, or is no event, gives EBADF.")
{
    int file = (int)need("open /dev/null", open("/dev/null", O_RDONLY));
    expect_errno("a file as the leader", try_open(DUMMY(), 0, -1, file, 0), EBADF);
    close(file);
    expect_errno("a closed leader", try_open(DUMMY(), 0, -1, INT32_MAX, 0), EBADF);
}

CHECK("open.reserved-bit", "A reserved bit among the attr's flags gives EINVAL.")
{
    struct perf_event_attr *attr = DUMMY();
    const size_t last_flag_byte = offsetof(struct perf_event_attr, wakeup_events) - 1;
    ((uint8_t *)attr)[last_flag_byte] = 0x80;
    expect_refused(attr, EINVAL);
}

CHECK("open.unknown-sample-type", "An unknown bit in sample_type gives EINVAL.")
{
    expect_refused(DUMMY(.sample_type = UINT64_C(1) << 62), EINVAL);
}

CHECK("open.unknown-read-format", "An unknown bit in read_format gives EINVAL.")
{
    expect_refused(DUMMY(.read_format = UINT64_C(1) << 62), EINVAL);
}

CHECK("open.frequency-limit", "A rate above kernel.perf_event_max_sample_rate gives EINVAL.")
{
    long limit = sysctl_number("kernel/perf_event_max_sample_rate", INT32_MAX);
    expect_refused(
        SOFTWARE(CPU_CLOCK, .disabled = 1, .freq = 1, .sample_freq = (uint64_t)limit + 1), EINVAL);
}

CHECK("open.period-limit", "A sample_period with its top bit set gives EINVAL.")
{
    expect_refused(FAULTS(.sample_period = UINT64_C(1) << 63), EINVAL);
}

CHECK("open.stack-depth-limit",
      "sample_max_stack above kernel.perf_event_max_stack gives EOVERFLOW.")
{
    long limit = sysctl_number("kernel/perf_event_max_stack", UINT16_MAX);
    if (limit >= UINT16_MAX)
        skip("no sample_max_stack is above this kernel's limit");
    expect_refused(SAMPLED_FAULTS(PERF_SAMPLE_CALLCHAIN, .sample_max_stack = (uint16_t)(limit + 1)),
                   EOVERFLOW);
}

CHECK("open.descriptor-limit", "With no descriptor left, an open gives EMFILE.")
{
    need_perf_events();
    need("lower the descriptor limit", setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}));
    expect_refused(DUMMY(), EMFILE);
}

CHECK("open.close-on-exec", "PERF_FLAG_FD_CLOEXEC, and nothing else, sets FD_CLOEXEC.")
{
    int marked = expect_opened(DUMMY(), try_open(DUMMY(), 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    expect_equal("F_GETFD with the flag", (uint64_t)fcntl(marked, F_GETFD), FD_CLOEXEC);
    expect_equal("F_GETFD without it", (uint64_t)fcntl(open_event(DUMMY()), F_GETFD), 0);
}

CHECK("open.software-branches", "A software event with a branch stack gives EOPNOTSUPP.")
{
    expect_refused(
        SAMPLED_FAULTS(PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_ANY),
        EOPNOTSUPP);
}

CHECK("open.no-registers", "PERF_SAMPLE_REGS_USER with an empty mask gives EINVAL.")
{
    expect_refused(SAMPLED_FAULTS(PERF_SAMPLE_REGS_USER), EINVAL);
}

CHECK("open.stack-size", "A sample_stack_user that is no multiple of 8, or is 64 KB, gives EINVAL.")
{
    expect_refused(SAMPLED_FAULTS(PERF_SAMPLE_STACK_USER, .sample_stack_user = 12), EINVAL);
    expect_refused(SAMPLED_FAULTS(PERF_SAMPLE_STACK_USER, .sample_stack_user = 65536), EINVAL);
}

CHECK("open.two-weights", "PERF_SAMPLE_WEIGHT with PERF_SAMPLE_WEIGHT_STRUCT gives EINVAL.")
{
    expect_refused(SAMPLED_FAULTS(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), EINVAL);
}

CHECK("open.lone-sigtrap", "sigtrap without remove_on_exec gives EINVAL.")
{
    expect_refused(FAULTS(.disabled = 1, .sample_period = 1, .sigtrap = 1), EINVAL);
}

CHECK("open.lone-inherit-thread", "inherit_thread without inherit gives EINVAL.")
{
    expect_refused(FAULTS(.inherit_thread = 1), EINVAL);
}

CHECK("open.exec-conflict", "remove_on_exec with enable_on_exec gives EINVAL.")
{
    expect_refused(FAULTS(.disabled = 1, .enable_on_exec = 1, .remove_on_exec = 1), EINVAL);
}
