#include "kernel/cpus.h"
#include "support/test.h"

static const char *parsed(const char *text)
{
    AUTO(cpu_list) struct cpu_list cpus = {0};
    assert_ok(cpu_list_parse(text, &cpus));
    const char *numbers = "";
    vector_for_each(cpu, &cpus.list)
        numbers = format("%s%d ", numbers, *cpu);
    return numbers;
}

TEST(parses_lists_as_people_type_them)
{
    assert_string_equal(parsed("0-2,8\n"), "0 1 2 8 ");
    assert_string_equal(parsed(" 8 , 1 - 2 2,\r\n"), "1 2 8 ");
    assert_string_equal(parsed("\n"), "");
}

TEST(refuses_what_is_no_list)
{
    const char *texts[] = {"a", "3-1", "1-", "-1", "1x", "0-65536", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(cpu_list) struct cpu_list cpus = {0};
        assert_fails(cpu_list_parse(texts[i], &cpus), PEVKIT_ERROR_USAGE, "not a list of CPUs");
    }
}

TEST(any_ranges_give_their_union)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        uint64_t members = 0;
        const char *text = "";
        for (uint64_t ranges = random_next(&seed) % 6; ranges > 0; ranges--) {
            int first = (int)(random_next(&seed) % 50);
            int length = (int)(random_next(&seed) % 10) + 1;
            members |= ((UINT64_C(1) << length) - 1) << first;
            text = format("%s,%d-%d", text, first, first + length - 1);
        }
        AUTO(cpu_list) struct cpu_list cpus = {0};
        assert_ok(cpu_list_parse(text, &cpus));
        assert_int_equal(cpus.list.count, __builtin_popcountll(members));
        for (int cpu = 0; cpu < 64; cpu++)
            assert_int_equal(cpu_list_contains(&cpus, cpu), members >> cpu & 1);
    }
}

TEST(finds_the_online_cpus)
{
    AUTO(cpu_list) struct cpu_list cpus = {0};
    assert_ok(cpu_list_online(&cpus));
    assert_int_equal(cpus.list.count, sysconf(_SC_NPROCESSORS_ONLN));
}

TEST_MAIN(CASE(parses_lists_as_people_type_them), CASE(refuses_what_is_no_list),
          CASE(any_ranges_give_their_union), CASE(finds_the_online_cpus))
