/* What no guest offers: x86's rdpmc, against a fake page, and a hybrid CPU, against a fake sysfs.
 */
#include "base/clock.h"
#include "count/sets.h"
#include "event/open_hook.h"
#include "kernel/pmu.h"
#include "kernel/user_counter.h"

static struct perf_event_mmap_page page;
static uint64_t fake_counter;
static int interruptions;

static uint64_t read_fake_counter(uint32_t counter)
{
    assert_int_equal(counter, page.index - 1);
    uint64_t value = fake_counter;
    if (interruptions-- > 0) {
        /* As if the thread were switched out, and came back on another counter. */
        page.lock += 2;
        page.index++;
        page.offset += 1000;
        fake_counter -= 1000;
        return value + 12345;
    }
    return value;
}

static uint64_t read_fake_timer(void)
{
    return UINT64_C(1) << 60;
}

static bool read_page(bool exact_times, struct user_reading *reading)
{
    struct counter_instructions cpu = {read_fake_counter, read_fake_timer};
    return user_counter_read(&page, user_counter_spare_bits(&page), cpu, exact_times, reading);
}

TEST(a_counter_of_any_width_is_sign_extended)
{
    uint64_t seed = 5;
    for (int round = 0; round < 1000; round++) {
        unsigned width = (unsigned[]){32, 40, 48, 64}[round % 4];
        uint64_t count = random_next(&seed) >> 1;
        int64_t counter = (int64_t)random_next(&seed) >> (65 - width);
        page = (struct perf_event_mmap_page){
            .index = 1, .pmc_width = width, .offset = (int64_t)(count - (uint64_t)counter)};
        fake_counter = (uint64_t)counter & (UINT64_MAX >> (64 - width));
        interruptions = round % 3;
        struct user_reading reading;
        assert_true(read_page(false, &reading));
        assert_int_equal(reading.value, count);
    }
}

TEST(times_advance_by_the_timer_and_no_index_means_the_kernel)
{
    page = (struct perf_event_mmap_page){.index = 1,
                                         .pmc_width = 48,
                                         .time_enabled = 500,
                                         .time_running = 300,
                                         .time_mult = 1 << 30,
                                         .time_shift = 31,
                                         .time_offset = 7 - (UINT64_C(1) << 59)};
    struct user_reading reading;
    assert_false(read_page(true, &reading));
    page.cap_user_time = 1;
    assert_true(read_page(true, &reading));
    assert_int_equal(reading.enabled_ns, 507);
    assert_int_equal(reading.running_ns, 307);
    page.index = 0;
    assert_false(read_page(false, &reading));
}

static int cpu_of_core_type[2];

/* Each core type's "instructions" become page faults, counted only on that type's one CPU. */
int before_open(struct perf_event_attr *attr, long *cpu)
{
    if (attr->type == PERF_TYPE_HARDWARE) {
        *cpu = cpu_of_core_type[attr->config >> 32 == 10];
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_PAGE_FAULTS;
    }
    return 0;
}

static void restore_sysfs(__attribute__((unused)) void *unused)
{
    pmu_set_root(NULL);
    move_anywhere();
}

TEST(a_hybrid_cpus_core_types_are_summed_and_not_scaled)
{
    until_test_ends(&page, restore_sysfs);
    for (int type = 0; type < 2; type++) {
        if (!move_to_nth_cpu(type))
            skip_because("it needs 2 CPUs");
        cpu_of_core_type[type] = sched_getcpu();
        shell_ok("d=cpu_%s; mkdir $d; cd $d; echo %d >type; echo %d >cpus", type ? "atom" : "core",
                 type ? 10 : 4, cpu_of_core_type[type]);
    }
    pmu_set_root(until_test_ends(get_current_dir_name(), free));
    struct pevkit_set *set = set_of("instructions:u");
    assert_int_equal(pevkit_set_size(set), 1);
    assert_ok(pevkit_set_start(set));
    for (int type = 0; type < 2; type++) {
        move_to_nth_cpu(type);
        fault_pages(1000);
        spin_cpu_ms(20);
    }
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_in_range(reading.raw, 2000, 2000 + STRAY_FAULTS);
    assert_in_range(reading.value, 2000, 2500);
    assert_true(reading.running_ns >= 40 * NS_PER_MS);
}

TEST_MAIN(CASE(a_counter_of_any_width_is_sign_extended),
          CASE(times_advance_by_the_timer_and_no_index_means_the_kernel),
          CASE(a_hybrid_cpus_core_types_are_summed_and_not_scaled))
