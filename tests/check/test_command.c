/* Selecting checks, and the formats of their verdicts. */
#include "check/suite.h"
#include <sys/utsname.h>

static const char *listed(const char *arguments)
{
    return shell_ok("pevkit check --list %s | cut -d' ' -f1 | xargs", arguments).out;
}

TEST(patterns_are_ids_families_or_globs)
{
    assert_string_equal(listed("ioctl.reset"), "ioctl.reset\n");
    assert_string_equal(listed("PRCTL"), "prctl.disable prctl.enable prctl.not-the-owner\n");
    assert_string_equal(listed("'count.*.*-clock' count.software --exclude '*.cpu-clock'"),
                        "count.software.page-faults count.software.task-clock\n");
}

TEST(misuse_gives_125)
{
    static const char *const cases[][2] = {
        {"ring nothing", "no check matches 'nothing'"},
        {"''", "no check matches ''"},
        {"--exclude nothing", "no check matches 'nothing'"},
        {"ring --exclude ring", "also excluded"},
        {"--list --format tap", "only text or json"},
        {"--repeat 0", "--repeat"},
        {"size.zero -o absent/file", "absent/file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shell_result result = shell("pevkit check %s", cases[i][0]);
        assert_int_equal(result.status, 125);
        assert_string_equal(result.out, "");
        assert_contains(result.err, cases[i][1]);
    }
}

TEST(every_check_has_its_own_id_and_a_rule)
{
    json_t *checks = checks_of(shell_ok("pevkit check --list --format json"));
    size_t index;
    json_t *check;
    const char *previous = "";
    json_array_foreach(checks, index, check) {
        assert_true(strcmp(previous, member_text(check, "id")) < 0);
        assert_true(text_ends_with(member_text(check, "rule"), "."));
        previous = member_text(check, "id");
    }
}

TEST(every_format_names_the_machine)
{
    struct utsname system;
    uname(&system);
    static const char *const formats[] = {"text", "json", "tap", "junit"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *out = shell_ok("pevkit check size.zero --format %s", formats[i]).out;
        assert_contains(out, system.release);
        assert_contains(out, "cpu");
        assert_contains(out, "hypervisor");
    }
}

TEST(tap_and_junit_hold_each_verdict)
{
    assert_checks_pass("size.zero");
    /* With one CPU the first of them is skipped. */
    const char *run = "taskset -c $(cut -d' ' -f39 /proc/self/stat) "
                      "pevkit check read.time-running size.zero";
    const char *tap = shell_ok("%s --format tap", run).out;
    assert_true(text_starts_with(tap, "TAP version 13\n1..2\n"));
    assert_contains(tap, "\nok 1 - read.time-running # SKIP this needs 2 CPUs\nok 2 - size.zero\n");
    shell_ok("%s --format junit -o junit.xml", run);
    assert_string_equal(
        shell_ok(
            "python3 -c 'import xml.etree.ElementTree as tree\n"
            "suite = tree.parse(\"junit.xml\").find(\"testsuite\")\n"
            "print(suite.get(\"tests\"), suite.get(\"skipped\"), len(suite.findall(\"testcase\")),"
            "      suite.find(\"testcase/skipped\").get(\"message\"))'")
            .out,
        "2 1 2 this needs 2 CPUs\n");
}

TEST(what_the_caller_ignores_or_closes_changes_no_verdict)
{
    assert_checks_pass("signal");
    struct shell_result result =
        shell_ok("env --ignore-signal --block-signal pevkit check signal inherit exec <&- 2>&-");
    assert_contains(result.out, " 0 failed, 0 skipped");
}

TEST_MAIN(CASE(patterns_are_ids_families_or_globs), CASE(misuse_gives_125),
          CASE(every_check_has_its_own_id_and_a_rule), CASE(every_format_names_the_machine),
          CASE(tap_and_junit_hold_each_verdict),
          CASE(what_the_caller_ignores_or_closes_changes_no_verdict))
