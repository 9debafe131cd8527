/* Event sets on the calling thread, with events that every machine has. */
#include "base/clock.h"
#include "count/sets.h"
#include <sys/syscall.h>

static volatile int watched;

TEST(page_faults_are_the_pages_touched)
{
    struct pevkit_set *set = set_of("page-faults:u,minor-faults:u");
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_read(set, readings));
    assert_int_equal(readings[0].state, PEVKIT_NOT_COUNTED);
    assert_ok(pevkit_set_start(set));
    fault_pages(1000);
    assert_ok(pevkit_set_stop(set, readings));
    assert_exact(readings[0], 1000, 1000 + STRAY_FAULTS);
    assert_exact(readings[1], 1000, 1000 + STRAY_FAULTS);
}

TEST(clocks_lie_between_cpu_time_and_real_time)
{
    struct pevkit_set *set = set_of("page-faults,cpu-clock,task-clock");
    uint64_t started = pevkit_real_ns();
    assert_ok(pevkit_set_start(set));
    spin_cpu_ms(30);
    struct pevkit_reading readings[3];
    assert_ok(pevkit_set_stop(set, readings));
    uint64_t most = (pevkit_real_ns() - started) / 100 * 101;
    assert_exact(readings[1], 29 * NS_PER_MS, most);
    assert_exact(readings[2], 29 * NS_PER_MS, most);
}

TEST(any_order_of_calls_agrees_with_a_model)
{
    struct pevkit_set *set = set_of(format("page-faults:u,mem:%p/4:w:u", (void *)&watched));
    struct pevkit_reading readings[2];
    struct pevkit_reading totals[2] = {0};
    uint64_t seed = 3;
    uint64_t writes = 0;
    uint64_t accumulated = 0;
    for (int step = 0; step < 1000; step++) {
        bool running = pevkit_set_is_running(set);
        switch (random_next(&seed) % 6) {
        case 0:
            assert_ok(running ? pevkit_set_stop(set, NULL) : pevkit_set_start(set));
            writes *= running;
            break;
        case 1:
            assert_ok(running ? pevkit_set_stop(set, NULL) : pevkit_set_resume(set));
            break;
        case 2:
            assert_ok(pevkit_set_reset(set));
            writes = 0;
            break;
        case 3:
            assert_ok(pevkit_set_accumulate(set, totals));
            accumulated += writes;
            writes = 0;
            break;
        default:
            watched = step;
            writes += running;
        }
        assert_ok(pevkit_set_read(set, readings));
        assert_int_equal(readings[1].value, writes);
        assert_int_equal(totals[1].value, accumulated);
    }
}

TEST(nothing_counts_while_stopped)
{
    struct pevkit_set *set = set_of("page-faults:u");
    assert_ok(pevkit_set_start(set));
    fault_pages(100);
    assert_ok(pevkit_set_stop(set, NULL));
    fault_pages(1000);
    assert_ok(pevkit_set_resume(set));
    fault_pages(100);
    uint64_t value;
    assert_ok(pevkit_set_read_values(set, &value));
    assert_in_range(value, 200, 200 + STRAY_FAULTS);
}

TEST(events_can_be_removed_and_a_failed_add_changes_nothing)
{
    struct pevkit_set *set = set_of("{task-clock,page-faults:u},minor-faults:u");
    assert_true(error_discard(pevkit_set_add(set, "cpu-clock,software/config=999/")));
    assert_int_equal(pevkit_set_size(set), 3);
    assert_ok(pevkit_set_start(set));
    assert_fails(pevkit_set_remove(set, 0), PEVKIT_ERROR_USAGE, "stopped");
    assert_ok(pevkit_set_stop(set, NULL));
    assert_ok(pevkit_set_remove(set, 0));
    assert_string_equal(pevkit_set_event(set, 0)->name, "page-faults:u");
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_start(set));
    fault_pages(100);
    assert_ok(pevkit_set_stop(set, readings));
    assert_exact(readings[0], 100, 100 + STRAY_FAULTS);
    assert_exact(readings[1], 100, 100 + STRAY_FAULTS);
    assert_fails(pevkit_set_remove(set, 2), PEVKIT_ERROR_USAGE, "no event 2");
}

TEST(an_event_that_the_machine_lacks_never_reads_as_zero)
{
    struct pevkit_set *set = new_set((struct pevkit_set_options){.keep_unsupported = true});
    assert_ok(pevkit_set_add(set, "{software/config=999/,page-faults:u}"));
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_start(set));
    fault_pages(100);
    assert_ok(pevkit_set_stop(set, readings));
    assert_int_equal(readings[0].state, PEVKIT_UNSUPPORTED);
    assert_exact(readings[1], 100, 100 + STRAY_FAULTS);
    assert_fails(pevkit_set_read_values(set, (uint64_t[2]){0}), PEVKIT_ERROR_UNSUPPORTED, "lacks");
}

struct overflows {
    volatile size_t of_event[2];
    volatile uintptr_t address;
};

static void note_overflow(const struct pevkit_overflow *overflow)
{
    struct overflows *seen = overflow->argument;
    seen->of_event[overflow->index]++;
    seen->address = overflow->address;
}

TEST(each_period_calls_back_once)
{
    struct pevkit_set *set = set_of("page-faults:u,minor-faults:u");
    struct overflows seen = {0};
    assert_ok(pevkit_set_on_overflow(set, 0, 100, note_overflow, &seen));
    assert_ok(pevkit_set_on_overflow(set, 1, 250, note_overflow, &seen));
    for (int round = 0; round < 3; round++) {
        seen = (struct overflows){0};
        struct pevkit_reading readings[2];
        assert_ok(pevkit_set_start(set));
        fault_pages(1030);
        assert_ok(pevkit_set_stop(set, readings));
        fault_pages(500);
        assert_int_equal(seen.of_event[0], readings[0].value / 100);
        assert_int_equal(seen.of_event[1], readings[1].value / 250);
        assert_in_range(seen.address - (uintptr_t)fault_pages, 0, 1000);
    }
}

TEST(a_user_mode_clock_counts_kernel_time_but_never_calls_back_in_it)
{
    static char block[4 << 20];
    AUTO_FCLOSE FILE *zeros = fopen("/dev/zero", "re");
    assert_non_null(zeros);
    struct pevkit_set *set = set_of("task-clock:u");
    struct overflows seen = {0};
    assert_ok(pevkit_set_on_overflow(set, 0, NS_PER_MS, note_overflow, &seen));
    assert_ok(pevkit_set_start(set));
    /* Not read(), whose buffer a sanitizer would check in user mode. */
    for (uint64_t end = pevkit_virtual_ns() + 100 * NS_PER_MS; pevkit_virtual_ns() < end;)
        assert_true(syscall(SYS_read, fileno(zeros), block, sizeof block) > 0);
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_true(reading.value >= 90 * NS_PER_MS);
    assert_in_range(seen.of_event[0], 0, reading.value / NS_PER_MS / 2);

    assert_ok(pevkit_set_start(set));
    for (size_t earlier = seen.of_event[0]; seen.of_event[0] < earlier + 10;)
        spin_cpu_ms(1);
}

TEST(a_forked_child_cannot_disturb_its_parents_set)
{
    struct pevkit_set *set = set_of(format("mem:%p/4:w:u", (void *)&watched));
    assert_ok(pevkit_set_start(set));
    pid_t child = fork();
    if (child == 0) {
        watched = 1;
        bool refused = error_discard(pevkit_set_stop(set, NULL));
        pevkit_set_destroy(set);
        _exit(!refused);
    }
    assert_exits_with_0(child);
    watched = 2;
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_exact(reading, 1, 1);
}

TEST(the_timers_agree_with_each_other)
{
    uint64_t rate = pevkit_cycles_per_second();
    uint64_t real_ns = pevkit_real_ns();
    uint64_t real_cycles = pevkit_real_cycles();
    uint64_t virtual_cycles = pevkit_virtual_cycles();
    uint64_t virtual_ns = pevkit_virtual_ns();
    spin_cpu_ms(20);
    virtual_ns = pevkit_virtual_ns() - virtual_ns;
    virtual_cycles = pevkit_virtual_cycles() - virtual_cycles;
    real_cycles = pevkit_real_cycles() - real_cycles;
    real_ns = pevkit_real_ns() - real_ns;
    assert_true(virtual_ns >= 20 * NS_PER_MS);
    assert_in_range(virtual_cycles, rate / 51, real_cycles * 1.1);
    assert_true((double)real_cycles < 1.1 * (double)real_ns * (double)rate / 1e9);
}

TEST_MAIN(CASE(page_faults_are_the_pages_touched), CASE(clocks_lie_between_cpu_time_and_real_time),
          CASE(any_order_of_calls_agrees_with_a_model), CASE(nothing_counts_while_stopped),
          CASE(events_can_be_removed_and_a_failed_add_changes_nothing),
          CASE(an_event_that_the_machine_lacks_never_reads_as_zero),
          CASE(each_period_calls_back_once),
          CASE(a_user_mode_clock_counts_kernel_time_but_never_calls_back_in_it),
          CASE(a_forked_child_cannot_disturb_its_parents_set),
          CASE(the_timers_agree_with_each_other))
