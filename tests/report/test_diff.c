#include "export/diff.h"
#include "report/scripted.h"

static void write_recordings(void)
{
    WRITE_SCRIPTED("a", {.stack = "main>steady", .count = 400},
                   {.stack = "main>parse>grows", .count = 100},
                   {.stack = "main>goes", .count = 490}, {.stack = "main>rare", .count = 10});
    WRITE_SCRIPTED(
        "b", {.stack = "main>steady", .count = 810}, {.stack = "main>parse>grows", .count = 1160},
        {.stack = "main>" HOSTILE_FUNCTION, .count = 2}, {.stack = "main>rare", .count = 28});
}

TEST(shares_are_normalised_and_noise_is_marked)
{
    write_recordings();
    const char *table = shell_ok("pevkit diff a b").out;
    assert_contains(table, "in all  +100.0% cpu-clock");
    assert_contains(table, "  -49.00         49.00%     490 ns    0.00%          -  goes\n"
                           "  +48.00         10.00%     100 ns   58.00%    1.16 us  grows\n"
                           "   +0.50 noise   40.00%");
    assert_lacks(table, "\033");
    assert_contains(shell_ok("pevkit diff --children a b").out, "1.16 us  parse\n");
    assert_contains(shell_ok("cp a perf.data.old; cp a perf.data; pevkit diff").out,
                    "No function's share");

    json_t *first = json_array_get(
        member(parse_json(shell_ok("pevkit diff a b --format json").out), "functions"), 0);
    assert_string_equal(json_string_value(member(first, "function")), "goes");
    assert_true(json_is_false(member(member(first, "self"), "noise")));
}

TEST(the_flame_graph_shows_both_sides)
{
    skip_unless_installed("xmllint");
    write_recordings();
    const char *picture = shell_ok("pevkit diff --format svg a b | xmllint -").out;
    assert_contains(picture, "goes (49.00% to 0.00%)</title><rect x=\"88615e-2\"");
    assert_contains(picture, "steady (40.00% to 40.50%, noise)");
    assert_contains(strstr(picture, "grows (10.00% to 58.00%)"), "hsl(4,");
}

TEST(different_events_are_not_compared)
{
    WRITE_SCRIPTED("a", {.stack = "main", .event = 1});
    WRITE_SCRIPTED("b", {.stack = "main"});
    assert_refused("diff a b", "no samples of 'cpu-clock'");
    assert_refused("diff a b a", "two recordings");
}

TEST(an_empty_recording_is_a_warning)
{
    write_scripted("a", NULL, 0);
    WRITE_SCRIPTED("b", {.stack = "main"});
    assert_contains(shell_ok("pevkit diff a b").err, "'a' holds no samples");
    assert_contains(shell_ok("pevkit diff b a --format svg").out, "</svg>");
    json_t *result = parse_json(shell_ok("pevkit diff b a --format json").out);
    assert_true(json_is_null(member(result, "after")));
}

/* Draws both sides from the same long-tailed shares, and says whether any change seems real. */
static bool raises_false_alarm(uint64_t *seed, const uint64_t samples[SIDES])
{
    struct change changes[200] = {0};
    struct profile_event events[SIDES] = {0};
    struct pevkit_profile profiles[SIDES] = {0};
    struct diff diff = {0};
    for (int side = 0; side < SIDES; side++) {
        for (uint64_t i = 0; i < samples[side]; i++)
            changes[random_next(seed) % (1 + random_next(seed) % COUNT_OF(changes))]
                .tallies[side]
                .samples++;
        events[side].kept.samples = samples[side];
        profiles[side].events.items = &events[side];
        diff.sides[side].profile = &profiles[side];
    }
    size_t tested = 0;
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        tested += changes[i].tallies[BEFORE].samples + changes[i].tallies[AFTER].samples >= 5;
    diff_expect_tests(&diff, tested);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (!diff_is_noise(&diff, &changes[i]))
            return true;
    return false;
}

TEST(identical_work_seldom_shows_a_change)
{
    static const uint64_t sizes[][SIDES] = {{300, 300}, {3000, 3000}, {200, 5000}};
    uint64_t seed = 11;
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        int alarms = 0;
        for (int round = 0; round < 400; round++)
            alarms += raises_false_alarm(&seed, sizes[size]);
        assert_in_range(alarms, 0, 400 / 20);
    }
}

TEST_MAIN(CASE(shares_are_normalised_and_noise_is_marked), CASE(the_flame_graph_shows_both_sides),
          CASE(different_events_are_not_compared), CASE(an_empty_recording_is_a_warning),
          CASE(identical_work_seldom_shows_a_change))
