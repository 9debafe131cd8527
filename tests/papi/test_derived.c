/* Derived presets, the rate calls and uncore events, which no guest has: software stands in. */
#include "event/open_hook.h"
#include "kernel/pmu.h"
#include "papi/calls.h"
#include "papi/preset_table.h"
#include <pthread.h>
#include <sched.h>

const struct preset_definition preset_definitions[] = {
    {PAPI_TOT_INS, ANY_CPU, {{{"page-faults", 1}}}},
    {PAPI_TOT_CYC, ANY_CPU, {{{"task-clock", 1}}}},
    {PAPI_FP_OPS, ZEN, {{{"dummy", 1}}}},
    {PAPI_FP_OPS, ANY_CPU, {{{"page-faults", 1}, {"nonesuch", 1}}}},
    {PAPI_FP_OPS, ANY_CPU, {{{"page-faults", 8}, {"minor-faults", -2}}}},
    {PAPI_SP_OPS, ANY_CPU, {{{"minor-faults", 1}, {"nonesuch", 1}}}},
    {0},
};

unsigned cpu_traits_of_model(const PAPI_hw_info_t *cpu)
{
    (void)cpu;
    return 0;
}

TEST(a_derived_preset_is_its_weighted_sum_and_shares_counters)
{
    int set = SET_OF("PAPI_FP_OPS", "PAPI_TOT_INS", "minor-faults");
    assert_int_equal(PAPI_add_event(set, PAPI_SP_OPS), PAPI_ENOEVNT);
    long long values[3];
    count_faults(set, 1000, values);
    assert_about(values[1], 1000);
    assert_int_equal(values[0], 8 * values[1] - 2 * values[2]);
    assert_string_equal(shell("ls -l /proc/%d/fd | grep -c perf_event", getpid()).out, "2\n");
    assert_papi(PAPI_remove_event(set, PAPI_TOT_INS));
    count_faults(set, 1000, values);
    assert_about(values[0], 6000);

    PAPI_event_info_t info;
    assert_papi(PAPI_get_event_info(PAPI_FP_OPS, &info));
    assert_string_equal(info.postfix, "N0|8|*|N1|2|*|-|");
}

static volatile int overflows;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)context;
    overflows += vector == 2;
}

TEST(a_derived_preset_overflows_only_by_polling)
{
    int set = SET_OF("PAPI_TOT_CYC", "PAPI_FP_OPS");
    assert_int_equal(PAPI_overflow(set, PAPI_FP_OPS, 6000, 0, on_overflow), PAPI_EINVAL);
    assert_papi(PAPI_overflow(set, PAPI_FP_OPS, 6000, PAPI_OVERFLOW_FORCE_SW, on_overflow));
    assert_papi(PAPI_start(set));
    run_instructions(100000000);
    assert_int_equal(overflows, 0);
    fault_pages(1000);
    for (int round = 0; round < 10000 && !overflows; round++)
        run_instructions(1000000);
    run_instructions(100000000);
    assert_int_equal(overflows, 1);
}

TEST(a_rate_covers_the_time_since_the_last_call)
{
    float real, cpu, rate;
    long long count, reference, cycles;
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
    assert_int_equal(PAPI_flips_rate(PAPI_FP_INS, &real, &cpu, &count, &rate), PAPI_ENOEVNT);
    assert_papi(PAPI_flops_rate(PAPI_FP_OPS, &real, &cpu, &count, &rate));
    assert_int_equal(count, 0);
    for (int round = 0; round < 2; round++) {
        fault_pages(1000);
        assert_papi(PAPI_flops_rate(PAPI_FP_OPS, &real, &cpu, &count, &rate));
        assert_about(count, 6000);
        assert_in_range(rate * cpu * 1e6, count - 2, count + 2);
    }
    assert_papi(PAPI_epc(0, &real, &cpu, &reference, &cycles, &count, &rate));
    fault_pages(1000);
    assert_papi(PAPI_epc(0, &real, &cpu, &reference, &cycles, &count, &rate));
    assert_about(count, 1000);
    assert_in_range(rate * (double)cycles, count - 2, count + 2);
    assert_papi(PAPI_rate_stop());
    assert_papi(PAPI_start(SET_OF("task-clock")));
    assert_int_equal(PAPI_ipc(&real, &cpu, &count, &rate), PAPI_EINVAL);
}

enum {
    BOX_TYPE = 1000
};

/* The box refuses threads, as an uncore PMU does, and counts a CPU's software events. */
int before_open(struct perf_event_attr *attr, long *cpu)
{
    if (attr->type != BOX_TYPE)
        return 0;
    attr->type = PERF_TYPE_SOFTWARE;
    return (int)*cpu < 0 ? EINVAL : 0;
}

static void restore_sysfs(void *unused)
{
    (void)unused;
    pmu_set_root(NULL);
    move_anywhere();
}

static void *fault_elsewhere(void *unused)
{
    fault_pages(2000);
    return unused;
}

TEST(an_uncore_event_counts_the_whole_cpu_beside_a_threads_set)
{
    skip_unless_root();
    until_test_ends("", restore_sysfs);
    assert_true(move_to_nth_cpu(0));
    shell_ok("mkdir box; echo %d >box/type; echo %d >box/cpumask", BOX_TYPE, sched_getcpu());
    pmu_set_root(until_test_ends(get_current_dir_name(), free));
    int own = SET_OF("page-faults"), uncore = PAPI_NULL;
    assert_papi(PAPI_create_eventset(&uncore));
    assert_papi(
        PAPI_assign_eventset_component(uncore, PAPI_get_component_index("perf_event_uncore")));
    assert_papi(PAPI_add_named_event(
        uncore, format("box/config=%d/:cpu=%d", PERF_COUNT_SW_PAGE_FAULTS, sched_getcpu())));
    assert_papi(PAPI_start(own));
    assert_papi(PAPI_start(uncore));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fault_elsewhere, NULL), 0);
    pthread_join(thread, NULL);
    long long value;
    assert_papi(PAPI_stop(uncore, &value));
    assert_true(value >= 2000);
}

TEST_MAIN(CASE(an_uncore_event_counts_the_whole_cpu_beside_a_threads_set),
          CASE(a_derived_preset_is_its_weighted_sum_and_shares_counters),
          CASE(a_derived_preset_overflows_only_by_polling),
          CASE(a_rate_covers_the_time_since_the_last_call))
