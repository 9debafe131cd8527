#include "fleet/fleet.h"

/* Lets the workload go on once another file has been finished. */
#define AFTER_EACH_SWITCH(action)                                                                  \
    "(for i in 1 2 3; do before=$(echo perf.data.???????*);" action                                \
    "while [ \"$before\" = \"$(echo perf.data.???????*)\" ]; do sleep 0.01; done; echo; done) | "

static long file_count(void)
{
    return strtol(shell_ok("ls | grep -cE '^perf.data.[0-9]{16}$'").out, NULL, 10);
}

TEST(each_file_stands_alone_and_no_sample_is_lost_or_repeated)
{
    shell_ok("cp %s app", workload_path("touch_pages"));
    shell_ok(AFTER_EACH_SWITCH("") RECORD_FAULTS " --switch-output=50ms -- ./app 40 60 4");
    assert_true(file_count() >= 4);
    shell_ok("rm app && test ! -e perf.data && for f in perf.data.*; do "
             "pevkit report --no-inline --format folded $f || exit; done > apart 2> notices");
    assert_lacks(read_text_file("notices"), "incomplete");
    assert_string_equal(shell_ok("awk '/^toucher;.*;start_thread;work;uneven_work [0-9]+$/ "
                                 "{ n += $NF } END { print n }' apart")
                            .out,
                        "240\n");
    assert_int_equal(folded_sum("--no-inline .", ";even_work "), 160);
    assert_contains(shell_ok("pevkit report --no-inline .").out, " samples, 2 threads");
    json_t *gecko = parse_json(shell_ok("pevkit report --no-inline --format firefox .").out);
    assert_int_equal(json_array_size(json_object_get(gecko, "threads")), 2);
}

TEST(perf_reads_a_later_file)
{
    skip_unless_installed("perf");
    shell_ok(AFTER_EACH_SWITCH("") RECORD_FAULTS " --switch-output=50ms -- touch_pages 40 60 4");
    assert_string_equal(
        shell_ok("for f in perf.data.*; do perf script -G -F comm,ip,sym -i $f; done |"
                 "grep -c 'toucher .* uneven_work'")
            .out,
        "240\n");
}

TEST(processes_that_span_switches_keep_their_names)
{
    shell_ok(RECORD_FAULTS " --switch-output=10ms -- sh -c "
                           "'for i in $(seq 30); do touch_pages 1 5; sleep 0.003; done'");
    assert_true(file_count() >= 2);
    assert_int_equal(folded_sum("--no-inline .", ";work;uneven_work "), 150);
    assert_lacks(shell_ok("pevkit report --no-inline -s comm .").out, "  :");
}

TEST(a_signal_switches_and_only_the_newest_are_kept)
{
    shell_ok("touch perf.data.1999; " AFTER_EACH_SWITCH("until [ -s pid ]; do sleep 0.01; done;"
                                                        "kill -USR2 $(cat pid);") RECORD_FAULTS
             " --switch-output --switch-max-files 2 -- sh -c 'echo $PPID > pid; exec touch_pages 1 "
             "1 4'");
    assert_int_equal(file_count(), 2);
    shell_ok("test -e perf.data.1999");
}

TEST(the_command_keeps_an_ignored_signal)
{
    shell_ok("trap '' USR2; " RECORD_FAULTS " --switch-output -- sh -c 'kill -USR2 $$'");
}

TEST(a_size_switches)
{
    shell_ok(
        "(until ls perf.data.???????* > /dev/null 2>&1; do sleep 0.01; done; echo) | " RECORD_FAULTS
        " --switch-output=1K -- touch_pages 100 100 2");
    assert_true(file_count() >= 2);
    assert_int_equal(folded_sum("--no-inline .", ";uneven_work "), 200);
}

TEST(what_cannot_be_split_is_refused)
{
    const char *const refusals[][2] = {{"--switch-output=5", "is not a time"},
                                       {"--switch-output=0s", "is not a time"},
                                       {"--switch-output=", "is not a time"},
                                       {"--switch-output=1s -o -", "needs a regular file"},
                                       {"--switch-output=1d --wall", "recording of waits"},
                                       {"--switch-max-files 2", "needs --switch-output"}};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct shell_result result = shell("pevkit record %s -- true", refusals[i][0]);
        assert_int_equal(result.status, 125);
        assert_contains(result.err, refusals[i][1]);
    }
    assert_string_equal(shell_ok("ls").out, "");
}

TEST_MAIN(CASE(each_file_stands_alone_and_no_sample_is_lost_or_repeated),
          CASE(perf_reads_a_later_file), CASE(processes_that_span_switches_keep_their_names),
          CASE(a_signal_switches_and_only_the_newest_are_kept),
          CASE(the_command_keeps_an_ignored_signal), CASE(a_size_switches),
          CASE(what_cannot_be_split_is_refused))
