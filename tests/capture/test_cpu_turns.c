#include "base/thread.h"
#include "capture/cpu_turns.h"
#include "support/test.h"

/* `records` has a count for each of CPUs 0 to 3, and `allowed` a bit. */
static int choice(int current, unsigned allowed, const uint32_t records[4])
{
    struct cpu_turns turns = {0};
    cpu_set_t set = {0};
    for (size_t cpu = 0; cpu < 4; cpu++) {
        turns.records[cpu] = records[cpu];
        if (allowed >> cpu & 1)
            CPU_SET(cpu, &set);
    }
    return cpu_turns_choose(&turns, &set, current);
}

TEST(stays_on_a_quiet_cpu)
{
    assert_int_equal(choice(1, 0xf, (uint32_t[]){160, 30, 0, 0}), 1);
    assert_int_equal(choice(0, 0xf, (uint32_t[]){5, 0, 0, 0}), 0);
}

TEST(leaves_a_busy_cpu_for_a_quiet_one)
{
    assert_int_equal(choice(2, 0xf, (uint32_t[]){160, 0, 160, 160}), 1);
}

TEST(takes_busy_cpus_in_turn)
{
    for (int cpu = 0; cpu < 4; cpu++)
        assert_int_equal(choice(cpu, 0xf, (uint32_t[]){160, 150, 140, 160}), (cpu + 1) % 4);
}

TEST(keeps_to_its_affinity)
{
    assert_int_equal(choice(0, 0x5, (uint32_t[]){160, 0, 160, 0}), 2);
    assert_int_equal(choice(0, 0x1, (uint32_t[]){160, 0, 0, 0}), 0);
}

TEST(a_move_leaves_the_affinity_as_it_was)
{
    cpu_set_t before;
    cpu_set_t after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    for (int cpu = 0; cpu < 4; cpu++) {
        thread_move(cpu);
        assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
        assert_true(CPU_EQUAL(&before, &after));
    }
}

TEST_MAIN(CASE(stays_on_a_quiet_cpu), CASE(leaves_a_busy_cpu_for_a_quiet_one),
          CASE(takes_busy_cpus_in_turn), CASE(keeps_to_its_affinity),
          CASE(a_move_leaves_the_affinity_as_it_was))
