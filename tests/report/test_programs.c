/* Reports on real recordings: shares that a workload fixes, and totals beside perf's. */
#include "support/shell.h"

static long samples_matching(const char *arguments, const char *pattern)
{
    return strtol(shell_ok("pevkit report --format folded %s | awk '/%s/ {n += $NF} END {print n}'",
                           arguments, pattern)
                      .out,
                  NULL, 10);
}

TEST(shares_lines_and_inlines_match_the_workload)
{
    shell_ok("pevkit record -e cpu-clock -- two_phases 300 100");
    long first = samples_matching("", ";main;first_phase;spin");
    long second = samples_matching("", ";main;second_phase;spin");
    assert_in_range(100 * first / MAXIMUM(first + second, 1), 60, 90);
    assert_int_equal(samples_matching("--no-inline", ";spin"), 0);
    assert_contains(shell_ok("pevkit report").out, "spin (inlined)");
    assert_contains(shell_ok("pevkit report -s srcline").out, "two_phases.c:1");
    assert_contains(shell_ok("pevkit script").out, " (inlined)\n");
    assert_contains(shell_ok("pevkit script -F +srcline").out, "\n  two_phases.c:1");
}

TEST(a_clock_is_weighed_by_the_period_that_the_kernel_allows)
{
    shell_ok("pevkit record -e cpu-clock:u -c 1000 --call-graph none -- two_phases 20 0");
    json_t *report = parse_json(shell_ok("pevkit report --format json").out);
    json_t *event = json_array_get(json_object_get(report, "events"), 0);
    json_int_t samples = json_integer_value(json_object_get(event, "samples"));
    assert_true(samples > 0);
    assert_int_equal(json_integer_value(json_object_get(event, "weight")), samples * 10000);
}

TEST(names_outlive_a_binary_without_a_build_id)
{
    skip_unless_installed("objcopy");
    shell_ok("objcopy -R .note.gnu.build-id %s gone && pevkit record -- ./gone 50 0 && rm gone",
             workload_path("two_phases"));
    assert_true(samples_matching("", ";main;first_phase") > 0);
    assert_contains(shell_ok("pevkit script").out, " first_phase+0x");
}

TEST(totals_and_text_agree_with_perf)
{
    skip_unless_installed("perf");
    shell_ok("perf record -q -N --no-bpf-event -e cpu-clock:u -- two_phases 60 30");
    const char *rows = "-n -s sym | grep '_phase$' | awk '{print $1, $2, $NF}' | sort";
    const char *ours = shell_ok("pevkit report --no-inline %s", rows).out;
    assert_contains(ours, "first_phase");
    assert_string_equal(ours, shell_ok("perf report --stdio %s", rows).out);
    const char *lines = "| grep '_phase+' | tr -s ' '";
    assert_string_equal(shell_ok("pevkit script %s", lines).out,
                        shell_ok("perf script %s", lines).out);
}

TEST(perfs_raw_stacks_are_unwound)
{
    skip_unless_installed("perf");
    shell_ok("perf record -q -N --no-bpf-event -e cpu-clock:u --user-callchains --call-graph dwarf "
             "-F 500 -- two_phases 80 0");
    assert_true(samples_matching("", "^two_phases;_start;.*;main;first_phase;spin") > 0);
    assert_int_equal(samples_matching("", "\\[cut\\].*first_phase"), 0);
}

TEST_MAIN(CASE(shares_lines_and_inlines_match_the_workload),
          CASE(a_clock_is_weighed_by_the_period_that_the_kernel_allows),
          CASE(names_outlive_a_binary_without_a_build_id), CASE(totals_and_text_agree_with_perf),
          CASE(perfs_raw_stacks_are_unwound))
