#include "wall/folded.h"

#define RECORD "pevkit record -q --wall "

/*
 * A thread's own clock starts before it exists and stops before it ends, and a virtual machine's
 * stolen time is on a CPU for one figure and not for the other.
 */
static void check_rivals(const char *output, bool sees_wake_ups)
{
    for (const char *const *name = (const char *const[]){"first", "second", NULL}; *name; name++) {
        struct thread_figures own = own_figures(output, *name);
        struct thread_figures reported = reported_figures(own.tid);
        double margin = own.life / 100 + 15000;
        assert_near(reported.life, own.life, margin + own.start_delay);
        assert_near(reported.running, own.running, margin);
        if (sees_wake_ups)
            assert_near(reported.runnable, own.runnable, margin);
        assert_near(reported.runnable + reported.blocked, own.runnable + 100000, margin);
        assert_true(reported.runnable > 50000);
    }
    const char *folded = shell_ok("true" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "", ";spin_and_nap;long_nap;", "[blocked]") >= LEAST_NAPPED_US);
    assert_true(folded_sum(folded, "waiter;_start;", ";main;run_jobs;", "[blocked]") >= 250000);
    assert_near(folded_sum(folded, "", ";spin;", "[blocked]"), 0, 0);
}

TEST(totals_agree_with_getrusage_and_schedstat)
{
    skip_unless_root();
    check_rivals(shell_ok(RECORD "-- waiter rivals").out, true);
    const char *folded = shell_ok("true" THEN_FOLD_WALL).out;
    assert_true(folded_sum(shell_ok("true" THEN_FOLD_WALL " --dsos libc.so.6").out, "",
                           ";long_nap;", "[blocked]") >= LEAST_NAPPED_US);
    assert_true(folded_sum(folded, "", ";spin_and_nap;spin;", "_[k];[runnable]") > 100000);
}

TEST(totals_agree_without_privilege)
{
    check_rivals(shell_unprivileged(RECORD "-- waiter rivals").out, false);
    assert_contains(shell_ok("pevkit report").err, "wakers are unknown");
}

TEST(the_parts_add_up_to_the_recording)
{
    shell_unprivileged(RECORD "-- waiter rivals");
    json_t *wall = json_object_get(
        parse_json(shell_ok("pevkit report --no-inline --format json").out), "wall");
    double elapsed = json_number_value(json_object_get(wall, "elapsed_ns")) / 1000;
    double slices = 0;
    for (int slice = 1; slice <= 2; slice++)
        slices +=
            folded_sum(shell_ok("true" THEN_FOLD_WALL " --time 50%%/%d", slice).out, "", "", "");
    const char *folded = shell_ok("true" THEN_FOLD_WALL).out;
    assert_near(slices, folded_sum(folded, "", "", ""), 100);
    assert_true(folded_sum(folded, "waiter;", "", "") >= 300000);
    assert_true(folded_sum(folded, "first;", "", "") <= elapsed);
}

static void check_outlasting_wait(const char *folded)
{
    double blocked = folded_sum(folded, "waiter;_start;", ";main;idle_forever;", "[blocked]");
    assert_true(blocked >= 199000);
    assert_near(folded_sum(folded, "waiter;", "", ""), blocked, blocked / 100);
}

#define ATTACH_TO_IDLER                                                                            \
    "rm -f ready; mkfifo ready; waiter idle >ready & read -r line <ready; "                        \
    "while grep -q running /proc/$!/syscall; do :; done; " RECORD "-p $! --duration 0.2; "         \
    "kill $!" THEN_FOLD_WALL

TEST(a_wait_may_begin_before_the_recording_and_outlast_it)
{
    check_outlasting_wait(shell_unprivileged(ATTACH_TO_IDLER).out);
    check_outlasting_wait(shell_ok(ATTACH_TO_IDLER).out);
}

TEST(a_caught_stack_belongs_to_its_wait)
{
    const char *folded = shell_unprivileged(RECORD "-- waiter alternate 600" THEN_FOLD_WALL).out;
    double caught = folded_sum(folded, "napper;clone", ";alternate;short_nap;", "[blocked]") +
                    folded_sum(folded, "napper;clone", ";alternate;other_nap;", "[blocked]");
    double unknown = folded_sum(folded, "napper;[stack unknown];", "", "[blocked]");
    assert_true(caught > 0 && unknown > 0);
    assert_true(caught + unknown >= 1200 * 190);
    assert_near(folded_sum(folded, "napper;[cut]", "", "[blocked]"), 0, 0);
}

TEST(a_caught_stack_is_whole_though_its_frames_hang_on_a_frame_pointer)
{
    const char *folded =
        shell_unprivileged(RECORD "-- waiter_unoptimised alternate 300" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "napper;clone", ";alternate;", "[blocked]") > 0);
    assert_near(folded_sum(folded, "napper;[cut]", "", "[blocked]"), 0, 0);
}

static const char *first_wait(const char *report)
{
    const char *heading = strstr(report, "Where threads waited\n");
    assert_non_null(heading);
    return format("%.*s", (int)(strstr(heading, "\n\n") - heading), heading);
}

TEST(the_first_screen_names_a_lock_and_who_held_it)
{
    skip_unless_root();
    const char *wait = first_wait(shell_ok("pevkit profile --wall -- waiter convoy 300").err);
    assert_contains(wait, "pthread_mutex_lock ← update_ledger ← convoy");
    assert_contains(wait, "asleep");
    assert_contains(wait, "woken by clerk");
    assert_contains(read_text_file("pevkit.html"), "[blocked]");
}

TEST(a_flood_of_switches_costs_stacks_and_no_time)
{
    skip_unless_root();
    struct shell_result recorded = shell_ok(RECORD "-- waiter rally 40000");
    assert_string_equal(recorded.err, "");
    struct thread_figures own = own_figures(recorded.out, "server");
    assert_near(reported_figures(own.tid).life, own.life, own.life / 100 + 15000 + own.start_delay);
    struct shell_result report = shell_ok("true" THEN_FOLD_WALL);
    assert_contains(report.err, "the totals are exact");
    assert_lacks(report.out, "[unaccounted]");
    assert_true(folded_sum(report.out, "server;", ";serve;", "[runnable]") > 0);
}

TEST(perf_reads_the_file)
{
    skip_unless_installed("perf");
    shell_ok(RECORD "-- waiter alternate 50");
    assert_contains(shell_ok("perf script -f --show-switch-events").out, "PERF_RECORD_SWITCH OUT");
    shell_unprivileged(RECORD "-o own.data -- sleep 0.1");
    assert_contains(shell_ok("perf script -f -i own.data").out, "wait-stack");
}

TEST(a_pipe_carries_it)
{
    const char *folded =
        shell_ok(RECORD "-o - -- sleep 0.1 | pevkit report -i - --weight wall --format folded").out;
    assert_true(folded_sum(folded, "sleep;", "nanosleep", "[blocked]") >= 99000);
}

TEST(a_plain_profile_of_a_sleeper_points_to_wall)
{
    static const char *const with_and_without_samples[] = {"-- sh -c 'two_phases 10 0; sleep 0.3'",
                                                           "-F 1 -- sleep 0.2"};
    for (size_t i = 0; i < COUNT_OF(with_and_without_samples); i++) {
        assert_contains(shell_ok("pevkit profile %s", with_and_without_samples[i]).err,
                        "mostly waited");
        struct shell_result refused = shell("pevkit report --weight wall");
        assert_int_equal(refused.status, 125);
        assert_contains(refused.err, "Record it with --wall");
    }
}

/* The subshell leaves the worker to init, so no total of the kernel's has its time. */
TEST(a_child_that_nobody_waits_for_counts_as_running)
{
    const char *said =
        shell_ok("pevkit profile -- sh -c '(two_phases 200 0 &) | cat; sleep 0.1'").err;
    const char *time = strstr(said, "ran for about ");
    assert_true(!time || strtod(time + strlen("ran for about "), NULL) > 100);
}

TEST(waits_without_samples_on_a_cpu_are_a_warning)
{
    shell_ok(RECORD "-F 1 -- sleep 0.01");
    static const char *const commands[] = {"diff perf.data perf.data",
                                           "diff --format json perf.data perf.data",
                                           "diff --format svg perf.data perf.data", "annotate"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(shell_ok("pevkit %s", commands[i]).err, "no samples on a CPU");
}

TEST(options_that_cannot_be_honoured_are_refused)
{
    for (const char *const *option = (const char *const[]){"-e page-faults", "-D 5", "-C 0", NULL};
         *option; option++) {
        struct shell_result result = shell(RECORD "%s -- true", *option);
        assert_int_equal(result.status, 125);
        assert_contains(result.err, "--wall");
    }
}

TEST(guest_time_lost_to_a_quota_is_named)
{
    skip_unless_in_guest();
    shell_ok("cd /sys/fs/cgroup; mkdir held; "
             "echo 20000 100000 >held/cpu.max");
    struct shell_result report =
        shell_ok(RECORD "-- sh -c 'echo $$ >/sys/fs/cgroup/held/cgroup.procs; exec waiter spin 200'"
                        "; grep throttled_usec /sys/fs/cgroup/held/cpu.stat" THEN_FOLD_WALL);
    double throttled = strtod(strchr(report.out, ' '), NULL);
    assert_true(throttled > 200000);
    assert_near(folded_sum(report.out, "", "", ";[cpu quota];[runnable]"), throttled,
                throttled / 2);
    assert_contains(report.err, "held has a CPU quota of 0.2 CPUs");
    assert_contains(shell_ok("pevkit report").out, "CPU quota held the threads back");
}

TEST(guest_every_task_can_be_followed)
{
    skip_unless_in_guest();
    /* The emulator runs its CPUs in turns, so the rings must last while their reader's CPU waits.
     */
    const char *folded =
        shell_ok(RECORD "-a -F 100 -m 64M -- waiter rivals >/dev/null" THEN_FOLD_WALL).out;
    assert_true(folded_sum(folded, "", ";long_nap;", "[blocked]") >= LEAST_NAPPED_US);
}

TEST_MAIN(CASE(totals_agree_with_getrusage_and_schedstat), CASE(totals_agree_without_privilege),
          CASE(the_parts_add_up_to_the_recording),
          CASE(a_wait_may_begin_before_the_recording_and_outlast_it),
          CASE(a_caught_stack_belongs_to_its_wait),
          CASE(a_caught_stack_is_whole_though_its_frames_hang_on_a_frame_pointer),
          CASE(the_first_screen_names_a_lock_and_who_held_it),
          CASE(a_flood_of_switches_costs_stacks_and_no_time), CASE(perf_reads_the_file),
          CASE(a_pipe_carries_it), CASE(a_plain_profile_of_a_sleeper_points_to_wall),
          CASE(a_child_that_nobody_waits_for_counts_as_running),
          CASE(waits_without_samples_on_a_cpu_are_a_warning),
          CASE(options_that_cannot_be_honoured_are_refused),
          CASE(guest_time_lost_to_a_quota_is_named), CASE(guest_every_task_can_be_followed))
