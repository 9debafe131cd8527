/* What a user without privilege may do, at whatever kernel.perf_event_paranoid is now. */
#include "check/kit.h"
#include "kernel/perf_call.h"
#include "kernel/sysctl.h"
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    NOBODY = 65534
};

/* Returns the paranoid level. */
static long give_up_privilege(void)
{
    need_perf_events();
    pid_t runner = getppid();
    if (geteuid() == 0)
        need("become the user nobody", setresuid(NOBODY, NOBODY, NOBODY));
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    need("drop capabilities", syscall(SYS_capset, &header, none));
    die_with(runner); /* a change of user cancels it */
    return sysctl_number("kernel/perf_event_paranoid", 2);
}

static void expect_allowed_up_to(long level, struct perf_event_attr *attr, pid_t pid, int cpu)
{
    long paranoid = give_up_privilege();
    int fd = perf_call_open(attr, pid, cpu, -1, 0);
    if (paranoid <= level)
        expect_success("perf_event_open", fd);
    else
        expect_errno("perf_event_open", fd, EACCES);
    note("%s at paranoid %ld", fd < 0 ? "refused" : "allowed", paranoid);
}

CHECK("permission.user-mode", "Up to paranoid 2, anyone may count their own user mode.")
{
    if (sysctl_number("kernel/perf_event_paranoid", 2) > 2)
        skip("each distribution has its own meaning for a paranoid level above 2");
    expect_allowed_up_to(2, FAULTS(), 0, -1);
}

CHECK("permission.kernel-mode", "Without privilege, kernel mode needs paranoid 1 or less.")
{
    expect_allowed_up_to(1, with_kernel(FAULTS()), 0, -1);
}

CHECK("permission.whole-cpu", "Without privilege, a whole CPU needs paranoid 0 or less.")
{
    expect_allowed_up_to(0, DUMMY(), -1, nth_cpu(0));
}

CHECK("permission.protected-process", "A process that may not be traced may not be measured.")
{
    give_up_privilege();
    prctl(PR_SET_DUMPABLE, 0);
    pid_t child = stopped_child(fault_batch);
    expect_errno("perf_event_open", perf_call_open(FAULTS(), child, -1, -1, 0), EACCES);
}

CHECK("permission.locked-memory", "A ring past perf_event_mlock_kb and RLIMIT_MEMLOCK gives EPERM.")
{
    int fd = open_event(DUMMY());
    if (give_up_privilege() < 0)
        skip("at paranoid -1 rings have no limit");
    need("lower the locked-memory limit", setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0}));
    long allowance = sysctl_number("kernel/perf_event_mlock_kb", 516) * 1024;
    size_t pages = 1;
    while (pages * page_size() <= (size_t)(allowance * sysconf(_SC_NPROCESSORS_ONLN)))
        pages *= 2;
    expect_errno("mmap", try_map(fd, pages, PROT_READ) ? 0 : -1, EPERM);
}
