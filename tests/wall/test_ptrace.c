/* Sampling where perf events are refused. */
#include "wall/folded.h"

#define RECORD "without_perf EPERM pevkit record -q "
#define THEN_FOLD "; pevkit report --format folded --no-inline"

static void check_two_phases(const char *folded)
{
    double first = folded_sum(folded, "two_phases;_start;", ";main;first_phase", "");
    double second = folded_sum(folded, "two_phases;_start;", ";main;second_phase", "");
    assert_near(first, 150, 40);
    assert_near(second, 50, 30);
}

TEST(shares_are_cpu_shares)
{
    check_two_phases(
        shell_unprivileged(RECORD "-- sh -c 'sleep 0.1; two_phases 150 50'" THEN_FOLD).out);
}

TEST(profile_says_how_it_sampled)
{
    struct shell_result result =
        shell_unprivileged("without_perf ENOSYS pevkit profile -- two_phases 40 10 7");
    assert_int_equal(result.status, 7);
    assert_contains(result.err, "first_phase");
    assert_contains(result.err, "sampling through ptrace");
    assert_lacks(result.err, "cycles");
}

TEST(what_ptrace_cannot_do_is_still_refused)
{
    assert_int_equal(shell(RECORD "-e page-faults -- true").status, 125);
    assert_int_equal(shell(RECORD "-a -- true").status, 125);
    assert_int_equal(shell(RECORD "-- no-such-command").status, 127);
}

TEST(a_library_loaded_later_is_named)
{
    skip_unless_installed("/usr/bin/python3");
    const char *folded =
        shell_ok(
            RECORD
            "-- /usr/bin/python3 -c 'import bz2, os; bz2.compress(os.urandom(500000))'" THEN_FOLD)
            .out;
    assert_true(folded_sum(folded, "python3;_start;", "BZ2_bzCompress", "") > 10);
}

TEST(wall_time_adds_up)
{
    const char *output = shell_unprivileged(RECORD "--wall -- waiter rivals").out;
    struct thread_figures own = own_figures(output, "first");
    struct thread_figures reported = reported_figures(own.tid);
    assert_near(reported.life, own.life, own.life / 20 + 30000 + own.start_delay);
    assert_near(reported.running, own.running, own.running / 3);
    const char *folded = shell_ok("true" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "", ";spin_and_nap;long_nap;", "[blocked]") >= LEAST_NAPPED_US);
    assert_true(folded_sum(folded, "waiter;_start;", ";main;run_jobs;", "[blocked]") >= 250000);
}

TEST(a_thread_is_still_sampled_after_it_forks)
{
    const char *folded = shell_ok(RECORD "-- waiter forks" THEN_FOLD).out;
    assert_true(folded_sum(folded, "waiter;", ";work_after_forks;spin", "") > 30);
}

TEST(a_wait_before_an_exec_stays_with_its_program)
{
    const char *folded = shell_ok(RECORD "--wall -- waiter exec" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "waiter;", ";main;long_nap;", "[blocked]") > 0);
}

TEST(a_wait_that_outlasts_the_recording_has_its_stack)
{
    const char *folded = shell_ok(RECORD "--wall --duration 1 -- waiter idle" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "waiter;", ";main;idle_forever;", "[blocked]") > 0);
}

TEST(no_call_is_interrupted_or_cut_short)
{
    static const char *const modes[] = {"waits", "transfers", "late-transfers", "datagrams",
                                        "ignored-signal"};
    /* An emulated round is slow, and is interrupted many times. */
    int rounds = getenv("PEVKIT_GUEST") ? 8 : 100;
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        assert_string_equal(shell_ok(RECORD "-F 4000 -- touchy %s %d", modes[i], rounds).out,
                            "0 spoiled\n");
}

TEST(signals_and_stops_reach_the_program)
{
    assert_int_equal(shell(RECORD "-- sh -c 'kill -TERM $$'").status, 128 + 15);
    assert_string_equal(
        shell_ok(RECORD "-- sh -c 'trap \"echo caught\" USR1; kill -USR1 $$; echo on'").out,
        "caught\non\n");
    write_text_file("stopper", "(until grep -q '^State:.[Tt]' /proc/$$/status && [ -e stopping ]; "
                               "do sleep 0.01; done; sleep 0.1; echo continuing\n"
                               " until [ -e done ]; do kill -CONT $$; sleep 0.01; done) &\n"
                               ": >stopping; kill -STOP $$; echo continued; : >done; wait\n");
    assert_string_equal(shell_ok(RECORD "-- sh stopper").out, "continuing\ncontinued\n");
}

TEST(the_program_runs_on_if_pevkit_is_killed)
{
    assert_string_equal(shell("(" RECORD "-- sh -c 'two_phases 20 0; kill -KILL $PPID; "
                              "two_phases 20 0; echo alive') | cat")
                            .out,
                        "started\nstarted\nalive\n");
}

TEST(perf_reads_the_file)
{
    skip_unless_installed("perf");
    assert_contains(shell_ok(RECORD "--wall -- two_phases 30 0; perf script").out, "first_phase");
}

TEST(guest_paranoid_levels_that_refuse_everything)
{
    for (long level = 3; level <= 4; level++) {
        set_sysctl_in_guest("kernel/perf_event_paranoid", level);
        struct shell_result result =
            shell_unprivileged("pevkit record -- two_phases 150 50" THEN_FOLD);
        assert_contains(result.err, "sampling through ptrace");
        assert_contains(result.out, ";main;first_phase");
        result = shell_unprivileged("pevkit record --wall -- waiter rivals" THEN_FOLD_WALL);
        assert_true(folded_sum(result.out, "", ";long_nap;", "[blocked]") >= LEAST_NAPPED_US);
    }
}

TEST_MAIN(CASE(shares_are_cpu_shares), CASE(profile_says_how_it_sampled),
          CASE(what_ptrace_cannot_do_is_still_refused), CASE(a_library_loaded_later_is_named),
          CASE(wall_time_adds_up), CASE(a_thread_is_still_sampled_after_it_forks),
          CASE(a_wait_before_an_exec_stays_with_its_program),
          CASE(a_wait_that_outlasts_the_recording_has_its_stack),
          CASE(no_call_is_interrupted_or_cut_short), CASE(signals_and_stops_reach_the_program),
          CASE(the_program_runs_on_if_pevkit_is_killed), CASE(perf_reads_the_file),
          CASE(guest_paranoid_levels_that_refuse_everything))
