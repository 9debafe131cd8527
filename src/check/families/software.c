/* What each software event counts, and the filters by mode and CPU. */
#include "check/kit.h"
#include <fcntl.h>
#include <sys/resource.h>

static struct rusage own_usage(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage;
}

CHECK("software.minor-faults", "Minor faults are those that getrusage counts, and none is major.")
{
    int major = open_event(SOFTWARE(PAGE_FAULTS_MAJ, .disabled = 1));
    struct rusage before = own_usage();
    int minor = open_event(SOFTWARE(PAGE_FAULTS_MIN));
    control(major, ENABLE, 0);
    fault_batch();
    uint64_t counts[] = {count_of(minor), count_of(major)};
    struct rusage after = own_usage();
    expect_between("minor faults", counts[0], BATCH,
                   (uint64_t)(after.ru_minflt - before.ru_minflt));
    expect_between("major faults", counts[1], 0, (uint64_t)(after.ru_majflt - before.ru_majflt));
}

CHECK("software.context-switches",
      "Each sleep is a context switch, and getrusage knows of no fewer.")
{
    struct rusage before = own_usage();
    int fd = open_event(with_kernel(SOFTWARE(CONTEXT_SWITCHES)));
    for (int i = 0; i < 10; i++)
        sleep_once();
    uint64_t switches = count_of(fd);
    struct rusage after = own_usage();
    expect_between(
        "switches", switches, 10,
        (uint64_t)(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw));
}

CHECK("software.migrations", "Each move to another CPU is one migration.")
{
    int cpus[] = {second_cpu(), move_to_cpu(nth_cpu(0))};
    int fd = open_event(with_kernel(SOFTWARE(CPU_MIGRATIONS)));
    for (size_t i = 0; i < 6; i++)
        move_to_cpu(cpus[i % 2]);
    expect_equal("migrations", count_of(fd), 6);
}

CHECK("software.dummy", "The dummy event runs, and counts nothing.")
{
    int fd = open_event(DUMMY(.read_format = BOTH_TIMES));
    fault_batch();
    spin_ns(NS_PER_MS);
    expect_equal("the count", timed_count_of(fd).value, 0);
    expect_at_least("time_running", timed_count_of(fd).running, 1);
}

/* The kernel faults on each page, as it reads a byte into it. */
static void fault_batch_in_kernel(void)
{
    char *pages = fresh_pages(BATCH);
    int program = (int)need("open our own program", open("/proc/self/exe", O_RDONLY));
    for (size_t i = 0; i < BATCH; i++)
        need("read our own program", read(program, pages + i * page_size(), 1));
}

CHECK("software.exclude-kernel", "exclude_kernel leaves out the faults that a system call takes.")
{
    int fd = open_event(FAULTS());
    fault_batch();
    fault_batch_in_kernel();
    expect_batches("faults", count_of(fd), 1);
}

CHECK("software.exclude-user", "exclude_user leaves out the faults of the program's own code.")
{
    int fd = open_event(kernel_only(FAULTS()));
    fault_batch();
    expect_between("faults in user mode", count_of(fd), 0, STRAY_FAULTS);
    fault_batch_in_kernel();
    expect_at_least("faults in a system call", count_of(fd), BATCH);
}

CHECK("software.one-cpu", "An event with a task and a CPU counts only while the task is there.")
{
    move_to_cpu(nth_cpu(0));
    int fd = open_on(FAULTS(), 0, second_cpu());
    fault_batch();
    expect_batches("faults on another CPU", count_of(fd), 0);
    move_to_cpu(second_cpu());
    fault_batch();
    expect_batches("faults on its own", count_of(fd), 1);
}

CHECK("software.whole-cpu", "An event with pid -1 counts every task on its CPU.")
{
    int fd = open_on(FAULTS(), -1, stay_on_this_cpu());
    fault_batch();
    in_child(fault_batch);
    expect_at_least("faults", count_of(fd), 2 * BATCH);
}

CHECK("software.idle-clock", "cpu-clock on a whole CPU follows real time, busy or not.")
{
    tolerate_stolen_time();
    int fd = open_on(SOFTWARE(CPU_CLOCK, .disabled = 1), -1, nth_cpu(0));
    uint64_t start = clock_now_ns();
    control(fd, ENABLE, 0);
    usleep(10000);
    uint64_t count = count_of(fd);
    expect_between("nanoseconds", count, 98 * NS_PER_MS / 10, (clock_now_ns() - start) / 50 * 51);
}
