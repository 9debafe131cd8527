/* Event sets on other processes, through the library. */
#include "check/kit.h"
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#define CHILD_SPIN_NS (10 * NS_PER_MS)

enum {
    MULTIPLICATIONS = 100000
};

static void attach(struct pevkit_set *set, pid_t child)
{
    struct pevkit_target target = {.size = sizeof target, .tids = &child, .tid_count = 1};
    expect_ok(pevkit_set_attach(set, &target));
}

static void stop_under_ptrace_then_work(void)
{
    need("be traced", ptrace(PTRACE_TRACEME, 0, NULL, NULL));
    raise(SIGSTOP);
    fault_batch();
    volatile double product = 1;
    for (int i = 0; i < MULTIPLICATIONS; i++)
        product *= 1.000001;
    (void)product;
    spin_ns(CHILD_SPIN_NS);
}

/* Returns the name of the one that this CPU has, or NULL. */
static const char *add_floating_point_count(struct pevkit_set *set)
{
    static const char *const names[] = {"FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:u",
                                        "RETIRED_SSE_AVX_FLOPS:ANY:u", "PM_FLOP_CMPL:u",
                                        "armv8_pmuv3_0/vfp_spec/u"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!error_discard(pevkit_set_add(set, names[i])))
            return pevkit_set_event(set, pevkit_set_size(set) - 1)->name;
    return NULL;
}

struct timers {
    uint64_t real_us, real_cycles, virtual_us, virtual_cycles;
};

static struct timers read_timers(void)
{
    return (struct timers){pevkit_real_ns() / NS_PER_US, pevkit_real_cycles(),
                           pevkit_virtual_ns() / NS_PER_US, pevkit_virtual_cycles()};
}

static void expect_timers_to_bracket_the_run(struct timers before, struct timers after)
{
    uint64_t childs_cycles = pevkit_cycles_per_second() / (NS_PER_SECOND / CHILD_SPIN_NS);
    expect_at_least("real microseconds", after.real_us - before.real_us, CHILD_SPIN_NS / NS_PER_US);
    expect_at_least("real cycles", after.real_cycles - before.real_cycles, childs_cycles / 10 * 9);
    expect_between("virtual microseconds", after.virtual_us - before.virtual_us, 1,
                   after.real_us - before.real_us);
    expect_between("virtual cycles", after.virtual_cycles - before.virtual_cycles, 1,
                   after.real_cycles - before.real_cycles);
}

CHECK("attach.child",
      "A set attached to a traced child has the child's whole counts after its exit.")
{
    need_perf_events();
    bool has_cycles = machine_has_counters();
    pid_t child = start_child(stop_under_ptrace_then_work);
    wait_for_stop(child);
    struct pevkit_set *set = new_set();
    attach(set, child);
    expect_ok(pevkit_set_add(set, "task-clock:u,page-faults:u"));
    if (has_cycles)
        expect_ok(pevkit_set_add(set, "cycles:u"));
    const char *floating_point = has_cycles ? add_floating_point_count(set) : NULL;
    note("counted task-clock, page faults%s%s", has_cycles ? ", cycles" : "",
         floating_point ? ", floating point" : "");

    struct timers before = read_timers();
    expect_ok(pevkit_set_start(set));
    fault_batch();
    need("continue the child", ptrace(PTRACE_DETACH, child, NULL, NULL));
    run_to_end(child);
    struct pevkit_reading readings[MOST_READINGS];
    expect_ok(pevkit_set_stop(set, readings));
    expect_timers_to_bracket_the_run(before, read_timers());

    expect_at_least("task-clock", sum_of_readings(set, readings, "task-clock"), CHILD_SPIN_NS / 2);
    expect_batches("faults", sum_of_readings(set, readings, "page-faults"), 1);
    if (has_cycles)
        expect_at_least("cycles", sum_of_readings(set, readings, "cycles"), MULTIPLICATIONS);
    if (floating_point)
        expect_at_least("floating-point operations", sum_of_readings(set, readings, floating_point),
                        MULTIPLICATIONS);
    while (pevkit_set_size(set))
        expect_ok(pevkit_set_remove(set, 0));
    pevkit_set_destroy(set);
}

/* On the caller if `child` is 0. */
static struct pevkit_set *start_pinned_group(pid_t child)
{
    struct pevkit_set *set = new_set();
    if (child)
        attach(set, child);
    expect_ok(pevkit_set_add(set, "{instructions:u,cycles:u}:D"));
    expect_ok(pevkit_set_start(set));
    return set;
}

static uint64_t read_instructions(struct pevkit_set *set, const char *whose, bool in_user_space)
{
    struct pevkit_reading readings[MOST_READINGS];
    expect_ok(pevkit_set_read(set, readings));
    if (readings[0].user_space != in_user_space)
        fail("%s: expected a read %s, observed the other path", whose,
             in_user_space ? "in user space" : "by the kernel");
    return sum_of_readings(set, readings, "instructions");
}

static void run_one_million(void)
{
    run_one_loop();
    raise(SIGSTOP);
}

static void run_two_million(void)
{
    run_one_loop();
    run_one_million();
}

static void check_stopped_children(void)
{
    pid_t children[] = {stopped_child(run_one_million), stopped_child(run_two_million)};
    struct pevkit_set *sets[] = {start_pinned_group(children[0]), start_pinned_group(children[1])};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        run_to_next_stop(children[i]);
        expect_near("a stopped child's instructions",
                    read_instructions(sets[i], "a stopped child", false), (i + 1) * LOOP, 10);
    }
}

static volatile bool *child_runs;
static int childs_cpu;

static void run_on_another_cpu(void)
{
    move_to_cpu(childs_cpu);
    for (*child_runs = true; *child_runs;)
        continue;
}

static void check_running_child(void)
{
    childs_cpu = nth_cpu(sched_getcpu() == nth_cpu(0));
    if (childs_cpu < 0) {
        note("with one CPU, no running child was read");
        return;
    }
    child_runs = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    need("map memory", child_runs == MAP_FAILED ? -1 : 0);
    pid_t child = stopped_child(run_on_another_cpu);
    struct pevkit_set *set = start_pinned_group(child);
    kill(child, SIGCONT);
    while (!*child_runs)
        usleep(100);
    expect_at_least("a running child's instructions",
                    read_instructions(set, "a running child", false), 1);
    *child_runs = false;
    run_to_end(child);
}

static void check_own_thread(void)
{
    struct pevkit_set *set = start_pinned_group(0);
    run_one_loop();
    uint64_t fast = read_instructions(set, "the caller's own thread", true);
    expect_ok(pevkit_set_stop(set, NULL));
    expect_at_least("the caller's instructions", fast, LOOP);
    expect_between("the same from the kernel", read_instructions(set, "a stopped set", false), fast,
                   fast + LOOP / 10);
}

CHECK("attach.user-read", "Only the measured thread reads in user space; children's counts come "
                          "from the kernel.")
{
    int trial;
    munmap((void *)need_user_reads(INSTRUCTIONS(), &trial), page_size());
    close(trial);
    check_running_child();
    check_own_thread();
    check_stopped_children();
}
