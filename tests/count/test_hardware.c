/* Hardware counters: in the arm64 guests, and on any machine that has them. */
#include "check/suite.h"
#include "count/sets.h"
#include <pthread.h>
#include <sys/mman.h>

static bool in_guest(const char *name)
{
    return getenv("PEVKIT_GUEST") && text_equal(getenv("PEVKIT_GUEST"), name);
}

/* With two emulated CPUs, a counter includes the other one's instructions. */
static void skip_unless_values_hold(void)
{
    if (in_guest("arm64-smp"))
        skip_because("this guest's counts are not exact");
}

static void allow_user_reads(void)
{
    if (getenv("PEVKIT_GUEST"))
        set_sysctl_in_guest("kernel/perf_user_access", 1);
}

static struct pevkit_reading count_loop(struct pevkit_set *set, uint64_t instructions)
{
    struct pevkit_reading readings[16];
    assert_ok(pevkit_set_start(set));
    run_instructions(instructions);
    assert_ok(pevkit_set_stop(set, readings));
    return readings[0];
}

TEST(a_loop_counts_its_instructions)
{
    skip_unless_values_hold();
    struct pevkit_set *set = set_of("instructions:u");
    count_loop(set, 2);
    uint64_t baseline = count_loop(set, 2).value - 2;
    uint64_t slack = in_guest("arm64") ? 0 : 1000;
    assert_exact(count_loop(set, 1000000), baseline + 1000000 - slack, baseline + 1000000 + slack);
}

static void counts_something(const char *event)
{
    struct pevkit_set *set = set_of(event);
    struct pevkit_reading stopped;
    struct pevkit_reading later;
    assert_ok(pevkit_set_start(set));
    fault_pages(1000);
    assert_ok(pevkit_set_stop(set, &stopped));
    fault_pages(1000);
    assert_ok(pevkit_set_read(set, &later));
    assert_exact(later, MAXIMUM(stopped.value, 1), stopped.value);
}

TEST(cache_events_count)
{
    counts_something("cache-references:u");
    counts_something("cache-misses:u");
}

TEST(branch_events_count)
{
    counts_something("branches:u");
    counts_something("branch-misses:u");
}

TEST(events_that_share_counters_are_scaled)
{
    skip_unless_values_hold();
    struct pevkit_set *set = set_of("instructions:u");
    for (int i = 1; i < 16; i++)
        add_or_skip(set, "instructions:u");
    struct pevkit_reading reading = count_loop(set, 200000000);
    assert_int_equal(reading.state, PEVKIT_SCALED);
    assert_true(reading.raw < reading.value && reading.running_ns < reading.enabled_ns);
    assert_in_range(reading.value, 160000000, 240000000);
}

static struct pevkit_set *set_that_fills_the_counters(void)
{
    struct pevkit_set *set =
        add_or_skip(new_set((struct pevkit_set_options){.one_group = true}), "instructions:u");
    while (!error_discard(pevkit_set_add(set, "instructions:u")))
        assert_true(pevkit_set_size(set) < 16);
    return set;
}

TEST(one_group_refuses_one_event_too_many)
{
    skip_unless_values_hold();
    struct pevkit_set *set = set_that_fills_the_counters();
    assert_ok(pevkit_set_remove(set, 0)); /* the watchdog may hold a counter */
    assert_exact(count_loop(set, 1000000), 1000000, 1010000);
}

TEST(pinned_events_win_and_say_when_they_lose)
{
    skip_unless_values_hold();
    struct pevkit_set *pinned = set_of("instructions:uD");
    for (int i = 1; i < 16; i++)
        add_or_skip(pinned, "instructions:uD");
    struct pevkit_set *flexible = set_of("instructions:u");
    struct pevkit_reading readings[16];
    assert_ok(pevkit_set_start(pinned));
    assert_int_equal(count_loop(flexible, 1000000).state, PEVKIT_NOT_COUNTED);
    assert_fails(pevkit_set_read_values(flexible, &(uint64_t){0}), PEVKIT_ERROR_LIMIT,
                 "not counted");
    assert_ok(pevkit_set_stop(pinned, readings));
    assert_exact(readings[0], 1000000, 2000000);
    assert_int_equal(readings[15].state, PEVKIT_NOT_COUNTED);
    /* The stopped set holds no counter. */
    assert_exact(count_loop(flexible, 1000000), 1000000, 1010000);
}

static void *read_from_another_thread(void *set)
{
    static struct pevkit_reading readings[2];
    return error_discard(pevkit_set_read(set, readings)) ? NULL : readings;
}

static struct pevkit_set *running_with_user_reads(void)
{
    struct pevkit_set *set = set_of("{instructions:u,cycles:u}");
    struct pevkit_reading readings[2];
    allow_user_reads();
    assert_ok(pevkit_set_start(set));
    assert_ok(pevkit_set_read(set, readings));
    if (!readings[0].user_space && !getenv("PEVKIT_GUEST"))
        skip_because("this kernel offers no user-space reads");
    assert_true(readings[0].user_space);
    return set;
}

TEST(only_the_measured_thread_reads_in_user_space)
{
    struct pevkit_set *set = running_with_user_reads();
    run_instructions(1000000);
    uint64_t before[2];
    struct pevkit_reading direct[2];
    struct pevkit_reading *by_kernel;
    assert_ok(pevkit_set_read_values(set, before));
    pthread_t other;
    pthread_create(&other, NULL, read_from_another_thread, set);
    pthread_join(other, (void **)&by_kernel);
    assert_ok(pevkit_set_read(set, direct));
    assert_true(direct[0].user_space && !by_kernel[0].user_space);
    assert_true(before[0] >= 1000000);
    assert_exact(by_kernel[0], before[0], direct[0].value);
}

/* An emulator gets through these far sooner than through a tight loop. The loop adds under 2%. */
static void run_nops(uint64_t count)
{
    for (; count >= 500; count -= 500)
        __asm__ volatile(".rept 500; nop; .endr");
}

TEST(user_reads_cross_a_32_bit_wrap)
{
    skip_unless_values_hold();
    struct pevkit_set *set = running_with_user_reads();
    const uint64_t step = 100000000;
    uint64_t values[2] = {0};
    for (uint64_t done = step; done < (UINT64_C(1) << 32) + step; done += step) {
        run_nops(step);
        assert_ok(pevkit_set_read_values(set, values));
        assert_in_range(values[0], done, done + done / 50);
    }
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_stop(set, readings));
    assert_exact(readings[0], values[0], values[0] + 10000);
}

static struct pevkit_set *pinned_on(pid_t child)
{
    struct pevkit_set *set = set_of("{instructions:u,cycles:u}:D");
    struct pevkit_target target = {.size = sizeof target, .tids = &child, .tid_count = 1};
    assert_ok(pevkit_set_attach(set, &target));
    assert_ok(pevkit_set_start(set));
    return set;
}

TEST(stopped_children_are_read_by_the_kernel)
{
    skip_unless_values_hold();
    allow_user_reads();
    assert_checks_pass("attach.user-read");
}

static volatile int *child_runs;

static void run_on_second_cpu(__attribute__((unused)) uint64_t unused)
{
    move_to_nth_cpu(1);
    for (*child_runs = 1; *child_runs;)
        ;
}

TEST(a_child_running_on_another_cpu_is_read_by_the_kernel)
{
    set_of("instructions:u");
    if (!move_to_nth_cpu(1))
        skip_because("it needs 2 CPUs");
    allow_user_reads();
    move_to_nth_cpu(0);
    child_runs = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = stopped_child(run_on_second_cpu, 0);
    struct pevkit_set *set = pinned_on(child);
    kill(child, SIGCONT);
    while (!*child_runs)
        sched_yield();
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_read(set, readings));
    *child_runs = 0;
    move_anywhere();
    assert_exits_with_0(child);
    assert_false(readings[0].user_space);
    assert_exact(readings[0], 1, UINT64_MAX);
}

TEST(cycles_can_be_sampled)
{
    set_of("cycles:u");
    struct shell_result result = shell_ok("pevkit record two_phases 100 0 && pevkit report");
    assert_lacks(result.err, "cpu-clock");
    assert_contains(result.out, "cycles");
    assert_contains(result.out, "first_phase");
}

TEST_MAIN(CASE(a_loop_counts_its_instructions), CASE(cache_events_count), CASE(branch_events_count),
          CASE(events_that_share_counters_are_scaled), CASE(one_group_refuses_one_event_too_many),
          CASE(pinned_events_win_and_say_when_they_lose),
          CASE(only_the_measured_thread_reads_in_user_space), CASE(user_reads_cross_a_32_bit_wrap),
          CASE(stopped_children_are_read_by_the_kernel),
          CASE(a_child_running_on_another_cpu_is_read_by_the_kernel), CASE(cycles_can_be_sampled))
