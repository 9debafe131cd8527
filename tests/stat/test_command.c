/* `pevkit stat` on software events, as users run it. */
#include "stat/results.h"
#include "support/known_work.h"
#include <regex.h>

enum {
    START_UP_FAULTS = 300
};

static void assert_matches(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    int outcome = regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    if (outcome != 0)
        fail_msg("'%s' does not match '%s'", text, pattern);
}

#define assert_faults(count, made) assert_in_range((count), (made), (made) + START_UP_FAULTS)

TEST(the_default_table_has_perfs_events)
{
    struct shell_result run = shell_ok("echo in | pevkit stat cat");
    assert_string_equal(run.out, "in\n");
    assert_matches(run.err, "stats for 'cat':.* msec task-clock.*CPUs utilized.*context-switches.*"
                            "cpu-migrations.*page-faults.*cycles.*instructions.*branches.*"
                            "branch-misses.*seconds time elapsed.*user.*sys.*peak memory");
    assert_matches(shell_ok("pevkit stat -d true").err, "branch-misses.*LLC-load-misses");
    assert_matches(shell_ok("pevkit stat -ddd -e cs true").err, "dTLB-loads.*prefetch-misses");
}

TEST(children_are_counted_unless_left_out)
{
    const char *command = "-e faults sh -c 'counted_work faults 5000; exit 0'";
    assert_in_range(value_at(result_of(shell(STAT_JSON "%s", command)), 0), 5000, 6000);
    assert_faults(value_at(result_of(shell(STAT_JSON "-i %s", command)), 0), 1);
}

TEST(the_exit_status_is_the_commands)
{
    assert_int_equal(shell("pevkit stat sh -c 'exit 7'").status, 7);
    assert_int_equal(shell("pevkit stat sh -c 'kill -9 $$'").status, 137);
    assert_int_equal(shell("pevkit stat -r 2 sh -c 'mkdir once'").status, 1);
    assert_int_equal(shell("pevkit stat -r 2 sh -c '[ -d twice ] || ! mkdir twice'").status, 1);
    assert_int_equal(shell("pevkit stat no-such-program").status, 127);
    assert_int_equal(shell("pevkit stat /").status, 126);
    assert_int_equal(shell("pevkit stat -o /dev/full true").status, 125);
    assert_int_equal(shell("pevkit stat --timeout 10 sleep 1000").status, 0);
}

TEST(misuse_is_refused_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"-e page-fualts", "page-faults"},      {"-A", "-A needs"},
        {"--per-thread", "needs -p"},           {"-x, -j", "only one"},
        {"-D -1", "needs --control"},           {"--interval-count 2", "needs -I"},
        {"--filter a==1", "must follow"},       {"--control fifo:kept", "no FIFO"},
        {"--control fd:99", "not open"},        {"--control 3", "fifo:CTL"},
        {"--topdown", "no option '--topdown'"},
    };
    write_text_file("kept", "earlier");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shell_result run = shell("pevkit stat -o kept %s echo ran", cases[i][0]);
        assert_int_equal(run.status, 125);
        assert_contains(run.err, cases[i][1]);
        assert_string_equal(run.out, "");
    }
    assert_string_equal(read_text_file("kept"), "earlier");
}

TEST(csv_has_perfs_columns)
{
    assert_matches(
        shell_ok("pevkit stat -x, -e task-clock,duration_time,faults:u,software/config=999/u true")
            .err,
        "^[0-9]+\\.[0-9]{2},msec,task-clock(:u)?,[0-9]+,100.00,[0-9.]+,CPUs utilized\n"
        "[0-9]+,ns,duration_time,[0-9]+,100.00,,\n"
        "[0-9]+,,faults:u,[0-9]+,100.00,[0-9.]+,K?/sec\n"
        "<not supported>,,software/config=999/u,0,100.00,,\n$");
    assert_matches(shell_ok("pevkit stat -x '\\t' -r 2 -e faults:u true").err,
                   "^[0-9]+\t\tfaults:u\t[0-9.]+%\t[0-9]+\t100.00\t\t\n$");
}

TEST(json_lines_have_perfs_keys)
{
    json_t *line = parse_json(shell_ok("pevkit stat -j -r 2 -e task-clock true").err);
    assert_matches(text_in(line, "counter-value"), "^[0-9]+\\.[0-9]{6}$");
    assert_string_equal(text_in(line, "unit"), "msec");
    assert_contains(text_in(line, "event"), "task-clock");
    assert_string_equal(text_in(line, "metric-unit"), "CPUs utilized");
    assert_true(number_in(line, "variance") >= 0 && number_in(line, "event-runtime") > 0);
    assert_true(number_in(line, "pcnt-running") == 100 && number_in(line, "metric-value") > 0);
}

TEST(a_file_takes_the_result)
{
    shell_ok(
        "pevkit stat -x, -e faults:u -o out true && pevkit stat -x, -e cs:u -o out --append true");
    assert_matches(read_text_file("out"), "^# started on .*faults:u.*# started on .*cs:u");
    struct shell_result run = shell_ok(STAT_JSON "-n -o - echo words");
    assert_string_equal(run.err, "words\n");
    assert_true(number_in(parse_json(run.out), "elapsed_ns") > 0);
}

TEST(repeats_give_the_mean_and_its_error)
{
    write_text_file("n", "2000");
    json_t *result = result_of(shell(
        STAT_JSON
        "-r 3 -e faults sh -c 'read n <n; echo $((n + 4000)) >n; exec counted_work faults $n'"));
    assert_int_equal(number_in(result, "runs"), 3);
    assert_faults(value_at(result, 0), 6000);
    assert_in_range(number_in(event_at(result, 0), "standard_error"), 2290,
                    2330); /* 4000/sqrt(3) */
}

TEST(a_killed_command_is_said_to_be)
{
    struct shell_result killed = shell("pevkit stat -- sh -c 'kill -USR1 $$'");
    assert_contains(killed.err, "the command was killed: User defined signal 1");
    assert_contains(killed.err, "task-clock");
}

TEST(a_signal_ends_the_repeats)
{
    struct shell_result run = shell(STAT_JSON "-n -r 100 sh -c 'kill $PPID; exec sleep 1000'");
    assert_int_equal(run.status, 143);
    assert_int_equal(number_in(parse_json(run.err), "runs"), 1);
}

TEST(intervals_add_up_to_the_whole)
{
    json_t *result = result_of(shell(STAT_JSON "-I 2 -e faults counted_work faults 5000 spin 30"));
    json_int_t total = 0;
    double elapsed = 0;
    size_t index;
    json_t *interval;
    json_array_foreach(json_object_get(result, "intervals"), index, interval) {
        total += json_integer_value(json_object_get(event_at(interval, 0), "value"));
        elapsed += number_in(interval, "elapsed_ns");
        assert_true(elapsed == number_in(interval, "time_ns"));
    }
    assert_faults(total, 5000);
    assert_matches(shell_ok("pevkit stat -x, -I 5 --interval-count 3 -e faults:u sleep 1000").err,
                   "^([0-9]+\\.[0-9]{9},([0-9]+|<not counted>),,faults:u,[0-9]+,100.00,,\n){3}$");
}

TEST(nothing_is_derived_from_what_was_not_counted)
{
    json_t *result = result_of(shell(STAT_JSON "-D 1h -e task-clock,faults true"));
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(text_in(event_at(result, i), "state"), "not counted");
        assert_true(json_is_null(json_object_get(event_at(result, i), "value")));
        assert_null(json_object_get(event_at(result, i), "derived"));
    }
}

TEST(counting_starts_after_the_delay)
{
    json_t *result =
        result_of(shell(STAT_JSON "-D 20 -I 5 --interval-count 1 -e faults sleep 1000"));
    json_t *interval = json_array_get(json_object_get(result, "intervals"), 0);
    assert_true(number_in(interval, "counted_ns") == number_in(interval, "time_ns"));
}

TEST(control_counts_only_what_is_enabled)
{
    static const char *const channels[] = {"fifo:ctl,ack", "fd:7,8 7<>ctl 8<>ack"};
    shell_ok("mkfifo ctl ack");
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        json_t *result =
            result_of(shell(STAT_JSON "-e faults -D -1 --control %s counted_work faults 3000 "
                                      "count 1 faults 1000 count 1 count 0 faults 3000 count 1 "
                                      "faults 500 count 0 faults 3000",
                            channels[i]));
        assert_faults(value_at(result, 0), 1500);
        assert_true(number_in(result, "counted_ns") < number_in(result, "elapsed_ns"));
    }
    write_text_file("commands", "\r\nPing\r\nsnapshot\n enable \nstop");
    struct shell_result run =
        shell_ok("pevkit stat -n --control fd:7,8 sleep 1000 7<commands 8>acks");
    assert_contains(run.err, "'snapshot' is not");
    assert_string_equal(shell_ok("tr '\\0' . <acks").out, "ack\n.ack\n.ack\n.");
}

#define START_THE_THREAD "sh -c ': >go; until [ -e done ]; do sleep 0.01; done'"

TEST(each_thread_has_a_line_and_its_name_stays_text)
{
    pid_t pid = shell_background("counted_work thread 4000");
    const char *csv = shell_ok("pevkit stat -x, -e faults:u --per-thread -p %d true", pid).err;
    assert_matches(csv, "(^|\n)\"'=a,\"\"b\"\"\\\\x1b\\\\xff-[0-9]+\",");
    assert_lacks(shell_ok("pevkit stat --per-thread -p %d true", pid).err, "\033");
    assert_contains(shell_ok("pevkit stat -j --per-thread -p %d true", pid).err,
                    "\\\"b\\\"\\u001B");
    json_t *result =
        result_of(shell(STAT_JSON "-e faults --per-thread -p %d " START_THE_THREAD, pid));
    assert_faults(value_at(result, 0), 4000);
    assert_int_equal(number_in(event_at(result, 1), "tid"), pid);
}

TEST(without_a_command_the_result_goes_to_stdout)
{
    pid_t pid = shell_background("counted_work thread 1");
    json_t *result = parse_json(shell_ok(STAT_JSON "-t %d --duration 5ms", pid).out);
    assert_true(number_in(result, "elapsed_ns") >= 5e6);
    assert_true(json_is_null(json_object_get(result, "peak_bytes")));
}

TEST(the_peak_is_the_commands_own)
{
    json_t *result = result_of(shell(STAT_JSON "-n counted_work megabytes 100"));
    assert_in_range(number_in(result, "peak_bytes"), 99 << 20, 110 << 20);
    assert_true(json_is_false(json_object_get(result, "peak_is_bound")));
    /* Long event names swell pevkit before it forks. */
    result =
        result_of(shell("e=\"-e faults$(printf %%100000s)\"; " STAT_JSON
                        "\"$e\" \"$e\" \"$e\" \"$e\" \"$e\" \"$e\" \"$e\" \"$e\" counted_work"));
    assert_true(json_is_true(json_object_get(result, "peak_is_bound")));
}

TEST(switches_and_migrations_are_true_without_root)
{
    bool has_two_cpus = move_to_nth_cpu(1);
    move_anywhere();
    struct shell_result run =
        shell_unprivileged(STAT_JSON "-e cs,migrations counted_work moves 20 sleeps 200");
    json_t *result = result_of(run);
    uint64_t by_getrusage = strtoull(run.out, NULL, 10);
    assert_true(by_getrusage >= 100);
    /* The two accounts start and end a moment apart. */
    assert_in_range(value_at(result, 0), by_getrusage - 20, by_getrusage + 20);
    if (has_two_cpus)
        assert_in_range(value_at(result, 1), 19, 30);
}

TEST(cpus_are_counted_together_or_apart)
{
    skip_unless_root();
    json_t *result = result_of(shell(STAT_JSON "-a -e faults counted_work faults 3000"));
    assert_true(value_at(result, 0) >= 3000);
    result = result_of(shell(STAT_JSON "-a -A -e cpu-clock true"));
    assert_int_equal(json_array_size(json_object_get(result, "events")),
                     sysconf(_SC_NPROCESSORS_ONLN));
    assert_matches(shell_ok("pevkit stat -x, -C 0 -A -e cs true").err,
                   "^CPU0,[0-9]+,,cs,[^\n]*\n$");
}

TEST(a_cgroups_software_events_are_never_scaled)
{
    skip_unless_root();
    json_t *result = result_of(shell(STAT_JSON "-G / -e faults counted_work faults 3000"));
    assert_true(value_at(result, 0) >= 3000);
    json_t *faults = event_at(result, 0);
    assert_true(number_in(faults, "enabled_ns") == number_in(faults, "running_ns"));
    assert_matches(shell_ok("pevkit stat -x, -G / -e cs true").err, "^[0-9]+,,cs,/,[0-9]+,");
}

TEST(a_filter_narrows_a_tracepoint)
{
    skip_unless_root();
    if (strstr(shell("pevkit stat -e syscalls:sys_enter_write true").err, "pevkit: "))
        skip_because("this kernel offers no tracepoints for system calls");
    json_t *result = result_of(shell(STAT_JSON "-e syscalls:sys_enter_write --filter 'count == 3' "
                                               "sh -c 'echo ab; echo abc; echo cd'"));
    assert_int_equal(value_at(result, 0), 2);
}

TEST_MAIN(CASE(the_default_table_has_perfs_events), CASE(children_are_counted_unless_left_out),
          CASE(the_exit_status_is_the_commands), CASE(misuse_is_refused_before_anything_runs),
          CASE(csv_has_perfs_columns), CASE(json_lines_have_perfs_keys),
          CASE(a_file_takes_the_result), CASE(repeats_give_the_mean_and_its_error),
          CASE(a_killed_command_is_said_to_be), CASE(a_signal_ends_the_repeats),
          CASE(intervals_add_up_to_the_whole), CASE(nothing_is_derived_from_what_was_not_counted),
          CASE(counting_starts_after_the_delay), CASE(control_counts_only_what_is_enabled),
          CASE(each_thread_has_a_line_and_its_name_stays_text),
          CASE(without_a_command_the_result_goes_to_stdout), CASE(the_peak_is_the_commands_own),
          CASE(switches_and_migrations_are_true_without_root),
          CASE(cpus_are_counted_together_or_apart),
          CASE(a_cgroups_software_events_are_never_scaled), CASE(a_filter_narrows_a_tracepoint))
