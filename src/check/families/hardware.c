/* The CPU's counters: what they count, and how events share them. */
#include "check/kit.h"
#include <sched.h>

enum {
    MORE_THAN_COUNTERS = 40
};

static int open_counter(struct perf_event_attr *attr)
{
    need_counters();
    return open_event(attr);
}

static void run_ten_loops(void)
{
    run_loop(10 * LOOP);
}

CHECK("hardware.cycles",
      "A loop takes between a sixteenth of a cycle and 100 for each instruction.")
{
    tolerate_stolen_time();
    int fd = open_counter(CYCLES(.disabled = 1));
    expect_between("cycles", count_during(fd, run_ten_loops), 10 * LOOP / 16, 1000 * LOOP);
}

CHECK("hardware.short-loops",
      "Two short loops differ by their difference in instructions, exactly.")
{
    int fd = open_counter(INSTRUCTIONS());
    /* The least of many, since some CPUs count an interrupt as an instruction. */
    uint64_t least[2] = {UINT64_MAX, UINT64_MAX};
    for (uint64_t i = 0; i < 40; i++) {
        uint64_t before = count_of(fd);
        run_loop(1000 + i % 2 * 2000);
        uint64_t count = count_of(fd) - before;
        least[i % 2] = MINIMUM(least[i % 2], count);
    }
    expect_equal("further instructions", least[1] - least[0], 2000);
}

CHECK("hardware.exclude-kernel", "exclude_kernel leaves out the instructions that handle faults.")
{
    int fd = open_counter(INSTRUCTIONS(.disabled = 1));
    fault_batch();
    expect_between("instructions", count_during(fd, fault_batch), BATCH, 40 * BATCH);
}

CHECK("hardware.exclude-user", "exclude_user counts the kernel's instructions, and not a loop's.")
{
    int fd = open_counter(kernel_only(INSTRUCTIONS(.disabled = 1)));
    expect_between("instructions around a loop", count_during(fd, run_ten_loops), 0, 5 * LOOP);
    expect_at_least("instructions for faults", count_during(fd, fault_batch), 100 * BATCH);
}

static void run_in_both_modes(void)
{
    run_one_loop();
    fault_batch();
}

CHECK("hardware.modes-add-up", "User mode's count and the kernel's add up to that of both.")
{
    struct perf_event_attr *both_modes = INSTRUCTIONS(.disabled = 1);
    both_modes->exclude_kernel = 0;
    int both = open_counter(both_modes);
    int user = open_member(INSTRUCTIONS(), both);
    int kernel = open_member(kernel_only(INSTRUCTIONS()), both);
    uint64_t whole = count_during(both, run_in_both_modes);
    expect_near("their sum", count_of(user) + count_of(kernel), whole, 2);
}

static void loop_around_another_task(void)
{
    run_one_loop();
    in_child(run_ten_loops);
    run_one_loop();
}

CHECK("hardware.switch", "A count survives a switch, and leaves out the task that ran meanwhile.")
{
    int fd = open_counter(INSTRUCTIONS(.disabled = 1));
    expect_near("instructions", count_during(fd, loop_around_another_task), 2 * LOOP, 10);
}

CHECK("hardware.migration", "A count follows its task to another CPU.")
{
    need_counters();
    int first = sched_getcpu();
    move_to_cpu(first == second_cpu() ? nth_cpu(0) : second_cpu());
    if (!counters_work_here())
        skip("the second CPU is of another kind");
    int fd = open_event(INSTRUCTIONS());
    run_one_loop();
    move_to_cpu(first);
    run_one_loop();
    expect_loops("instructions", count_of(fd), 2);
}

CHECK("hardware.inherit", "A child's and a thread's instructions are added to an inherited event.")
{
    int fd = open_counter(INSTRUCTIONS(.inherit = 1));
    in_child(run_ten_loops);
    in_thread(run_ten_loops);
    expect_loops("instructions", count_of(fd), 20);
}

CHECK("hardware.other-process", "An event on another process counts its instructions, not ours.")
{
    need_counters();
    pid_t child = stopped_child(run_ten_loops);
    int fd = open_on(INSTRUCTIONS(), child, -1);
    run_ten_loops();
    run_to_end(child);
    expect_loops("instructions", count_of(fd), 10);
}

static void loop_and_exec(void)
{
    run_ten_loops();
    exec_briefly();
}

CHECK("hardware.enable-on-exec", "enable_on_exec puts a counter on the CPU at the exec.")
{
    need_counters();
    pid_t child = stopped_child(loop_and_exec);
    int whole = open_on(INSTRUCTIONS(), child, -1);
    int after = open_on(INSTRUCTIONS(.disabled = 1, .enable_on_exec = 1), child, -1);
    run_to_end(child);
    expect_loops("instructions before the exec", count_of(whole) - count_of(after), 10);
}

CHECK_ALONE("hardware.whole-cpu", "A counter with pid -1 counts every task on its CPU.")
{
    need_counters();
    int fd = open_on(INSTRUCTIONS(), -1, sched_getcpu());
    run_one_loop();
    in_child(run_one_loop);
    expect_at_least("instructions", count_of(fd), 2 * LOOP);
}

CHECK("hardware.cache-event", "A PERF_TYPE_HW_CACHE event for L1 data reads counts each load.")
{
    int fd = open_counter(EVENT(PERF_TYPE_HW_CACHE, .config = PERF_COUNT_HW_CACHE_L1D));
    static volatile int word;
    for (int i = 0; i < LOOP; i++)
        (void)word;
    expect_at_least("reads", count_of(fd), LOOP / 2);
}

CHECK("hardware.unknown-event",
      "A generic event that does not exist is refused, each PMU with its own errno.")
{
    need_counters();
    int fd = try_open(EVENT(PERF_TYPE_HARDWARE, .config = 0xfe), 0, -1, -1, 0);
    expect_errno("perf_event_open", fd, errno == ENOENT || errno == EOPNOTSUPP ? errno : EINVAL);
}

CHECK("hardware.group", "Two counters of one group count the same instructions.")
{
    int leader = open_counter(INSTRUCTIONS(.disabled = 1));
    int member = open_member(INSTRUCTIONS(), leader);
    uint64_t count = count_during(leader, run_ten_loops);
    expect_loops("the leader's instructions", count, 10);
    expect_between("the member's", count_of(member), count - 1000, count + 1000);
}

CHECK("hardware.software-leader", "A counter may join a software event's group, and both count.")
{
    int leader = open_counter(FAULTS(.disabled = 1));
    int member = open_member(INSTRUCTIONS(), leader);
    expect_batches("faults", count_during(leader, run_in_both_modes), 1);
    expect_near("instructions", count_of(member), LOOP, 10);
}

CHECK("hardware.group-too-large", "A group that could never fit the counters is refused: EINVAL.")
{
    int leader = open_counter(INSTRUCTIONS(.disabled = 1));
    int size = 1;
    while (size < MORE_THAN_COUNTERS && try_open(INSTRUCTIONS(), 0, -1, leader, 0) >= 0)
        size++;
    expect_errno("perf_event_open", try_open(INSTRUCTIONS(), 0, -1, leader, 0), EINVAL);
    note("a group holds %d", size);
}

static void open_too_many(int fds[static MORE_THAN_COUNTERS], struct perf_event_attr *attr)
{
    need_counters();
    for (size_t i = 0; i < MORE_THAN_COUNTERS; i++)
        fds[i] = open_event(attr);
}

static bool have_all_run(const int fds[static MORE_THAN_COUNTERS])
{
    for (size_t i = 0; i < MORE_THAN_COUNTERS; i++)
        if (timed_count_of(fds[i]).running == 0)
            return false;
    return true;
}

CHECK("hardware.multiplex",
      "With more events than counters, each gets a turn and none runs always.")
{
    int fds[MORE_THAN_COUNTERS];
    open_too_many(fds, INSTRUCTIONS(.read_format = BOTH_TIMES));
    for (int turns = 0; turns < 50 && !have_all_run(fds); turns++)
        spin_ns(20 * NS_PER_MS);
    for (size_t i = 0; i < MORE_THAN_COUNTERS; i++) {
        struct timed_count count = timed_count_of(fds[i]);
        expect_between("time_running", count.running, 1, count.enabled - 1);
    }
}

CHECK("hardware.multiplex-scaling",
      "Counts scaled by time_enabled / time_running give the true one.")
{
    tolerate_stolen_time();
    int fds[MORE_THAN_COUNTERS];
    open_too_many(fds, INSTRUCTIONS(.read_format = BOTH_TIMES));
    uint64_t instructions = 0;
    for (; !have_all_run(fds); instructions += 50 * LOOP)
        run_loop(50 * LOOP);
    /* Pooled, so that time stolen from one event's turn evens out. */
    struct timed_count sum = {0};
    for (size_t i = 0; i < MORE_THAN_COUNTERS; i++) {
        struct timed_count count = timed_count_of(fds[i]);
        sum.value += count.value;
        sum.running += count.running;
        sum.enabled += count.enabled / MORE_THAN_COUNTERS;
    }
    expect_near("the scaled count",
                (uint64_t)((unsigned __int128)sum.value * sum.enabled / sum.running), instructions,
                20);
}

CHECK("hardware.pinned", "A pinned event keeps its counter while the others take turns.")
{
    int others[MORE_THAN_COUNTERS];
    open_too_many(others, INSTRUCTIONS());
    int fd = open_event(INSTRUCTIONS(.pinned = 1, .read_format = BOTH_TIMES));
    spin_ns(30 * NS_PER_MS);
    struct timed_count count = timed_count_of(fd);
    expect_equal("time_running", count.running, count.enabled);
}

CHECK("hardware.pinned-loses",
      "A pinned event without a counter reads as end of file until ENABLE.")
{
    int fds[MORE_THAN_COUNTERS];
    open_too_many(fds, INSTRUCTIONS(.pinned = 1));
    int last = fds[MORE_THAN_COUNTERS - 1];
    expect_equal("bytes read", (uint64_t)read(last, &(uint64_t){0}, sizeof(uint64_t)), 0);
    close(fds[0]);
    control(last, ENABLE, 0);
    run_one_loop();
    expect_at_least("instructions once a counter is free", count_of(last), LOOP);
}

CHECK("hardware.exclusive", "No other counter runs beside an exclusive one.")
{
    int exclusive = open_counter(INSTRUCTIONS(.pinned = 1, .exclusive = 1));
    if (read(exclusive, &(uint64_t){0}, sizeof(uint64_t)) == 0)
        skip("another event, such as the NMI watchdog's, holds a counter");
    int other = open_event(INSTRUCTIONS(.read_format = BOTH_TIMES));
    run_one_loop();
    expect_equal("the other's time_running", timed_count_of(other).running, 0);
}
