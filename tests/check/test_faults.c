/* The suite must be able to fail: each test breaks the kernel's answers with faults.c. */
#include "check/suite.h"
#include <linux/perf_event.h>
#include <signal.h>

static const char *with_fault(const char *fault)
{
    return format("env INJECTED_FAULT=%s LD_PRELOAD=%s ASAN_OPTIONS=verify_asan_link_order=0",
                  fault, workload_path("injected_faults.so"));
}

static void assert_caught(const char *fault, const char *id, const char *detail)
{
    assert_checks_pass(id);
    struct shell_result result = shell("%s pevkit check --format json %s", with_fault(fault), id);
    json_t *check = json_array_get(checks_of(result), 0);
    if (!text_equal(member_text(check, "status"), "fail"))
        fail_msg("%s did not catch %s", id, fault);
    assert_int_equal(result.status, 1);
    assert_contains(member_text(check, "detail"), detail);
}

static void assert_ignored_ioctl_caught(unsigned long request, const char *id)
{
    assert_caught(format("ignored-ioctl-%lu", _IOC_NR(request)), id, ": expected ");
}

TEST(an_ioctl_that_does_nothing_is_caught)
{
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_ENABLE, "ioctl.enable");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_DISABLE, "ioctl.disable");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_REFRESH, "ioctl.refresh");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_RESET, "ioctl.reset");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_RESET, "count.software.page-faults");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_PERIOD, "ioctl.period");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_ID, "ioctl.id");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_SET_OUTPUT, "ring.redirect");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_PAUSE_OUTPUT, "ring.pause");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_MODIFY_ATTRIBUTES, "breakpoint.modify");
}

TEST(a_privileged_ioctl_that_does_nothing_is_caught)
{
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_SET_FILTER, "tracepoint.filter-text");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_SET_BPF, "ioctl.set-bpf");
    assert_ignored_ioctl_caught(PERF_EVENT_IOC_QUERY_BPF, "ioctl.query-bpf");
}

TEST(a_count_that_is_off_by_one_is_caught)
{
    assert_caught("wrong-count", "ring.lost", "kept and lost samples: expected");
    assert_caught("wrong-count", "breakpoint.write", "hits: expected 100, observed 101");
}

TEST(a_dropped_record_is_caught)
{
    assert_caught("dropped-record", "record.comm", "expected a COMM record, observed none");
    assert_caught("dropped-record", "sample.every-period", "samples: expected");
}

TEST(a_check_that_dies_has_failed)
{
    assert_caught("crash", "read.value", "killed by a signal");
}

TEST(repeating_finds_a_flake)
{
    assert_checks_pass("software.dummy");
    struct shell_result result =
        shell("touch once; %s pevkit check -r 5 software.dummy", with_fault("wrong-count-once"));
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "unsteady (4 passed, 1 failed, 0 skipped): the count: expected 0");
    assert_contains(result.out, "rule: The dummy event");
}

static void assert_gone(const char *two_pids)
{
    char *rest;
    pid_t pids[] = {(pid_t)strtol(two_pids, &rest, 10), 0};
    pids[1] = (pid_t)strtol(rest, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(pids); i++) {
        assert_true(pids[i] > 0);
        assert_int_equal(kill(pids[i], 0), -1);
    }
    assert_string_equal(shell("find /sys/fs/cgroup -name pevkit-check-%d", pids[0]).out, "");
}

TEST(a_hang_is_a_time_out_and_the_rest_go_on)
{
    assert_checks_pass("read.value");
    struct shell_result result =
        shell("%s pevkit check --timeout 1 -j 1 read.value ring.size", with_fault("hang"));
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "timed out: expected an end within 1");
    assert_contains(result.out, "1 passed, 1 failed");
    assert_gone(result.err);
}

TEST(an_interrupted_run_leaves_no_process_or_cgroup)
{
    assert_checks_pass("cgroup.nested");
    struct shell_result result =
        shell("mkfifo hung; %s pevkit check --timeout 100 cgroup.nested 2>hung & "
              "read pids <hung; kill $!; echo $pids; wait $!",
              with_fault("hang"));
    assert_int_equal(result.status, 128 + SIGTERM);
    assert_gone(result.out);
}

TEST(every_format_shows_a_failure_with_its_rule)
{
    assert_checks_pass("software.dummy");
    const char *run = format("%s pevkit check software.dummy", with_fault("wrong-count"));
    assert_contains(shell("%s --format tap", run).out,
                    "not ok 1 - software.dummy\n# the count: expected 0, observed 1\n# rule: The");
    assert_contains(shell("%s --format junit", run).out,
                    "<failure message=\"the count: expected 0, observed 1\">The dummy event");
}

TEST_MAIN(CASE(an_ioctl_that_does_nothing_is_caught),
          CASE(a_privileged_ioctl_that_does_nothing_is_caught),
          CASE(a_count_that_is_off_by_one_is_caught), CASE(a_dropped_record_is_caught),
          CASE(a_check_that_dies_has_failed), CASE(repeating_finds_a_flake),
          CASE(a_hang_is_a_time_out_and_the_rest_go_on),
          CASE(an_interrupted_run_leaves_no_process_or_cgroup),
          CASE(every_format_shows_a_failure_with_its_rule))
