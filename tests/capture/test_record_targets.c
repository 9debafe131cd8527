/* `record` and `profile` on each kind of target, with each sampling option. */
#include "support/shell.h"

#define RECORD "pevkit record -e cpu-clock "
#define THEN_FOLD " >/dev/null && pevkit report --format folded"

static json_int_t total(struct shell_result result, const char *key)
{
    assert_int_equal(result.status, 0);
    return json_integer_value(json_object_get(parse_json(result.err), key));
}

TEST(profile_works_without_root_or_options)
{
    struct shell_result result = shell_unprivileged("pevkit profile -- two_phases 60 20 7");
    assert_int_equal(result.status, 7);
    assert_string_equal(result.out, "started\n");
    assert_contains(result.err, "first_phase");
}

TEST(a_bad_place_for_the_page_is_refused_before_the_run)
{
    shell_ok("mkdir folder; echo kept >old.html; echo kept >locked.html; chmod 666 old.html; chmod "
             "444 locked.html");
    static const char *const places[] = {"absent/page.html", "folder", "locked.html", "./perf.data",
                                         "''"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct shell_result result =
            shell_unprivileged("pevkit profile --html %s -- touch ran", places[i]);
        assert_int_equal(result.status, 125);
        assert_contains(result.err, "--html FILE");
    }
    assert_int_equal(shell("pevkit profile --html old.html -- no-such-program").status, 127);
    assert_int_equal(shell("pevkit profile -- no-such-program").status, 127);
    assert_string_equal(shell_ok("ls; cat old.html").out, "folder\nlocked.html\nold.html\nkept\n");
}

TEST(two_hundred_threads_fit_the_default_limits)
{
    struct shell_result launched = shell_unprivileged(RECORD "busy_pool 200 3" THEN_FOLD);
    assert_contains(launched.out, ";pool_worker");
    struct shell_result attached =
        shell_unprivileged("mkfifo ready; busy_pool 200 1000 >ready & read -r line <ready; " RECORD
                           "-p $! --duration 0.3; kill $!; pevkit report --format folded");
    assert_contains(attached.out, ";pool_worker");
}

TEST(the_recorder_outranks_the_command)
{
    const char *raised = shell("nice -n -20 nice").out;
    const char *usual = shell_ok("nice").out;
    if (text_equal(raised, usual))
        skip_because("this user cannot raise a priority");
    write_text_file("wait", "until test $(cut -d' ' -f19 /proc/$PPID/stat) = $1; do :; done; nice");
    assert_string_equal(shell_ok(RECORD "sh wait %s", raised).out, usual);
}

TEST(attaching_leaves_the_process_running)
{
    pid_t target = shell_background("two_phases 60000 0");
    assert_contains(shell_ok(RECORD "-p %d --duration 0.2" THEN_FOLD, target).out,
                    ";main;first_phase");
    const char *beside = shell_ok(RECORD "-t %d -- two_phases 0 100" THEN_FOLD, target).out;
    assert_contains(beside, ";main;first_phase");
    assert_lacks(beside, "second_phase");
    shell_ok("kill -0 %d", target);
}

TEST(attaching_ends_with_the_process)
{
    pid_t target = shell_background("sh -c 'echo; until test -f perf.data; do :; done; "
                                    "exec two_phases 0 50 >/dev/null'");
    assert_contains(shell_ok(RECORD "-p %d" THEN_FOLD, target).out, ";main;second_phase");
}

TEST(whole_cpus_can_be_sampled)
{
    skip_unless_in_guest();
    shell_background("taskset 1 two_phases 60000 0");
    assert_contains(shell_ok(RECORD "-a --duration 1" THEN_FOLD).out, ";main;first_phase");
    assert_contains(shell_ok(RECORD "-C 0 --duration 1" THEN_FOLD).out, ";main;first_phase");
}

TEST(a_cgroup_can_be_sampled)
{
    skip_unless_in_guest();
    shell_ok("mkdir /sys/fs/cgroup/sampled");
    pid_t inside = shell_background("two_phases 60000 0");
    shell_background("two_phases 0 60000");
    shell_ok("echo %d >/sys/fs/cgroup/sampled/cgroup.procs", inside);
    const char *stacks = shell_ok(RECORD "-G sampled --duration 1" THEN_FOLD).out;
    assert_contains(stacks, ";main;first_phase");
    assert_lacks(stacks, "second_phase");
}

TEST(a_delay_leaves_out_the_start_but_not_its_names)
{
    assert_int_equal(total(shell(RECORD "--format json -D 1h two_phases 30 0"), "samples"), 0);
    assert_contains(shell_ok(RECORD "-D 1 two_phases 0 200" THEN_FOLD).out, ";main;second_phase");
}

TEST(a_period_gives_one_sample_for_so_many_events)
{
    const char *faults = "pevkit record --format json --call-graph none -e page-faults:u";
    json_int_t every = total(shell("%s -c 1 two_phases 0 0", faults), "samples");
    json_int_t fifth = total(shell("%s -c 5 two_phases 0 0", faults), "samples");
    assert_true(every > 20);
    assert_in_range(fifth * 5, every * 2 / 3, every * 4 / 3);
}

TEST(a_short_copy_is_counted_and_marked_as_cut)
{
    struct shell_result result = shell(RECORD "--format json --call-graph dwarf,8 two_phases 50 0");
    assert_true(total(result, "cut_stacks") > total(result, "samples") / 2);
    assert_contains(shell_ok("pevkit report --format folded").out, "two_phases;[cut];");
}

TEST(misuse_gives_one_message_and_its_status)
{
    static const struct {
        const char *arguments;
        int status;
        const char *message;
    } cases[] = {
        {"", 125, "-p"},
        {"-e cpu-clok true", 125, "cpu-clock"},
        {"no-such-program", 127, "no-such-program"},
        {"/dev/null", 126, "/dev/null"},
        {"-p 2147483647", 125, "2147483647"},
        {"-F 99 -c 1 true", 125, "not both"},
        {"--call-graph lbr true", 125, "'lbr'"},
        {"--call-graph dwarf,1M true", 125, "65528"},
        {"--branch-any true", 125, "'--branch-any'"},
        {"-m 1 true", 125, "too small"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shell_result result = shell("pevkit record %s", cases[i].arguments);
        assert_contains(result.err, cases[i].message);
        assert_lacks(result.err, "\npevkit: ");
        assert_int_equal(result.status, cases[i].status);
    }
    assert_int_equal(shell(RECORD "sh -c 'kill -9 $$'").status, 128 + 9);
}

TEST_MAIN(CASE(profile_works_without_root_or_options),
          CASE(two_hundred_threads_fit_the_default_limits), CASE(the_recorder_outranks_the_command),
          CASE(a_bad_place_for_the_page_is_refused_before_the_run),
          CASE(attaching_leaves_the_process_running), CASE(attaching_ends_with_the_process),
          CASE(whole_cpus_can_be_sampled), CASE(a_cgroup_can_be_sampled),
          CASE(a_delay_leaves_out_the_start_but_not_its_names),
          CASE(a_period_gives_one_sample_for_so_many_events),
          CASE(a_short_copy_is_counted_and_marked_as_cut),
          CASE(misuse_gives_one_message_and_its_status))
