#include "fleet/fleet.h"

static const char *pprof(const char *export_options, const char *pprof_options)
{
    skip_unless_installed("go");
    return shell_ok(
               "pevkit report --format pprof -o out.gz %s && HOME=$PWD go tool pprof %s out.gz",
               export_options, pprof_options)
        .out;
}

TEST(pprof_sees_the_counts_inlines_lines_and_builds)
{
    shell_ok(RECORD_FAULTS " -- touch_pages 100 300");
    const char *top = pprof("", "-top -sample_index=samples -focus=uneven_work");
    assert_contains(top, "Showing nodes accounting for 300,");
    assert_contains(top, "touch (inline)");
    const char *raw = pprof("", "-raw");
    assert_contains(raw, "samples/count page-faults_u/count\n");
    assert_contains(raw, "Period: 1\n");
    assert_contains(raw, "/touch_pages.c:17 ");
    assert_contains(raw, shell_ok("printf '\\n1: 0x0/0x0/0x0 %%s %%s' $(realpath %1$s) "
                                  "$(readelf -n %1$s | awk '/Build ID/ { print $3 }')",
                                  workload_path("touch_pages"))
                             .out);
    assert_contains(raw, "\nTime: 2");
    assert_contains(raw, "\nDuration: ");
}

TEST(samples_carry_labels_in_valid_text)
{
    shell_ok("PMI_RANK=5 " RECORD_FAULTS
             " -o %%r.data -- touch_pages 1 1 1 \"$(printf 'a\\377\\nb')\"");
    const char *raw = pprof("5.data --no-inline --label env=a=b --label node=", "-raw");
    assert_contains(raw, "comm:[touch_pages] env:[a=b] hostname:[");
    assert_contains(raw, "rank:[5] service_name:[touch_pages] thread_id:[");
    assert_contains(raw, "thread_name:[a\\xff\\x0ab]");
    assert_lacks(raw, "node:");
}

TEST(time_has_the_types_that_stores_know)
{
    shell_ok("pevkit record -q --wall -- sh -c 'two_phases 20 0; sleep 0.02'");
    assert_contains(pprof("--no-inline", "-raw"), "samples/count cpu/nanoseconds\n");
    const char *wall = pprof("--no-inline --weight wall", "-raw");
    assert_contains(wall, "samples/count wall/nanoseconds\n");
    assert_contains(wall, " [blocked] ");
    assert_contains(pprof("--no-inline --comms none", "-raw"), "samples/count cpu/nanoseconds\n");
}

TEST(misuse_is_refused)
{
    assert_contains(shell(ON_A_TERMINAL "'pevkit report --format pprof'").out, "to a terminal");
    assert_contains(shell("pevkit report --format pprof --label 1=x").err, "is not KEY=VALUE");
    assert_contains(shell("pevkit report --format pprof --label a=1 --label a=2").err, "twice");
    assert_contains(shell("pevkit report --label a=1").err, "only the pprof format");
}

TEST_MAIN(CASE(pprof_sees_the_counts_inlines_lines_and_builds),
          CASE(samples_carry_labels_in_valid_text), CASE(time_has_the_types_that_stores_know),
          CASE(misuse_is_refused))
