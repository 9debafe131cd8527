/* `pevkit stat` on hardware counters: exact in the arm64 guest, and run on any machine that has
 * them. */
#include "stat/results.h"
#include <math.h>

static json_t *count_loop(const char *events, unsigned long instructions)
{
    json_t *result =
        result_of(shell(STAT_JSON "-e '%s' counted_work instructions %09lu", events, instructions));
    if (text_equal(text_in(event_at(result, 0), "state"), "unsupported"))
        skip_because("this machine has no hardware counters");
    return result;
}

TEST(instructions_are_exact)
{
    /* Where the stack lies changes the start-up by a few instructions. */
    if (getenv("PEVKIT_GUEST"))
        set_sysctl_in_guest("kernel/randomize_va_space", 0);
    uint64_t slack = getenv("PEVKIT_GUEST") ? 0 : 10000;
    uint64_t shorter = value_at(count_loop("instructions:u", 1000000), 0);
    assert_in_range(shorter, 1000000, 2000000);
    assert_in_range(value_at(count_loop("instructions:u", 3000000), 0), shorter + 2000000 - slack,
                    shorter + 2000000 + slack);
}

TEST(ipc_takes_the_cycles_of_the_same_modes)
{
    json_t *result = count_loop("cycles:u,task-clock,instructions:u", 1000000);
    json_t *derived = json_object_get(event_at(result, 2), "derived");
    assert_string_equal(text_in(derived, "unit"), "insn per cycle");
    double expected = (double)value_at(result, 2) / (double)value_at(result, 0);
    assert_true(fabs(number_in(derived, "value") - expected) < 1e-9);
    if (geteuid() == 0)
        assert_null(
            json_object_get(event_at(count_loop("instructions:u,cycles", 2), 0), "derived"));
}

TEST(shared_counters_show_their_share)
{
    enum {
        EVENTS = 24,
        LOOP = 200000000
    };
    const char *events = "instructions:u";
    for (int i = 1; i < EVENTS; i++)
        events = format("%s,instructions:u", events);
    json_t *result = count_loop(events, LOOP);
    for (size_t i = 0; i < EVENTS; i++) {
        json_t *event = event_at(result, i);
        assert_true(number_in(event, "running_ns") < number_in(event, "enabled_ns"));
        if (!getenv("PEVKIT_GUEST"))
            continue; /* a real CPU may finish before each has had a turn */
        assert_string_equal(text_in(event, "state"), "scaled");
        assert_in_range(value_at(result, i), LOOP * 0.9, LOOP * 1.1);
    }
    assert_contains(shell_ok("pevkit stat -e %s counted_work instructions 20000000", events).err,
                    "%)\n");
    assert_lacks(shell_ok("pevkit stat -x, -e %s counted_work instructions 50000000", events).err,
                 ",100.00,");
}

TEST(compare_gates_on_instructions)
{
    count_loop("instructions:u", 2);
    const char *compare = "pevkit compare -r 10 'counted_work instructions 5000000' "
                          "'counted_work instructions 5100000' --fail-above instructions:u=";
    assert_int_equal(shell("%s1%%", compare).status, 1);
    assert_int_equal(shell("%s3%%", compare).status, 0);
}

TEST_MAIN(CASE(instructions_are_exact), CASE(ipc_takes_the_cycles_of_the_same_modes),
          CASE(shared_counters_show_their_share), CASE(compare_gates_on_instructions))
