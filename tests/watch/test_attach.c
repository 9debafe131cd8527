/* `pevkit watch -p`, and what a program is left with when pevkit goes. */
#include "watch/watching.h"

#include "kernel/tasks.h"
#include <signal.h>

static void skip_unless_attached_may_pause(void)
{
    skip_without_watchpoints();
#ifndef __x86_64__
    skip_because("only on x86-64 can an attached program be paused");
#endif
    if (geteuid() != 0 && shell("grep -q '[1-9]' /proc/sys/kernel/yama/ptrace_scope").status == 0)
        skip_because("Yama forbids tracing a program that is not a child");
}

/* The command runs once the watches are set, and lasts as long as the program. */
static json_t *watch_attached_by(const char *target_option, const char *options, const char *mode)
{
    unlink("go");
    pid_t pid = shell_background("watched %s go", mode);
    shell_ok(WATCH_JSON "%s %s %d -- sh -c ': >go; until grep -q zombie /proc/%d/status || "
                        "[ ! -e /proc/%d ]; do sleep 0.01; done'",
             options, target_option, pid, pid, pid);
    return watch_at(0);
}

static json_t *watch_attached(const char *options, const char *mode)
{
    return watch_attached_by("-p", options, mode);
}

TEST(new_threads_and_pointers_are_watched)
{
    skip_without_watchpoints();
    assert_int_equal(hits_at(watch_attached("counter", "race 100"), "set"), 300);
    assert_int_equal(number(watch_attached("'current->balance'", "heap 1"), "hits"), 1);
}

TEST(values_and_later_libraries_work_when_attached)
{
    skip_unless_attached_may_pause();
    json_t *counter = watch_attached("--values counter", "count 100");
    assert_int_equal(count_of(counter, "changes"), 102);
    assert_int_equal(number(item(counter, "changes", 100), "new"), -5);
    /* These threads block every signal that they can. */
    counter = watch_attached("--values counter", "race 100");
    assert_int_equal(hits_at(counter, "set"), 300);
    assert_int_equal(count_of(item(counter, "sites", 0), "stacks"), 1);
    json_t *plugin = watch_attached("libwatched_plugin.so:plugin_counter", "libraries 2");
    assert_int_equal(number(plugin, "hits"), 4);
}

static void assert_sees_only_the_last_turn(const json_t *counter)
{
    assert_int_equal(number(counter, "hits_at_most"), 1);
    assert_int_equal(number(item(counter, "changes", 0), "old") % 1000, 3);
    assert_int_equal(number(item(counter, "changes", 0), "new"), -1);
}

TEST(an_old_value_may_come_from_a_thread_that_is_left_out)
{
    assert_sees_only_the_last_turn(watch("--values --no-inherit counter -- watched turns 3"));
    skip_unless_attached_may_pause();
    assert_sees_only_the_last_turn(watch_attached_by("-t", "--values counter", "turns 3"));
}

static void assert_runs_on(pid_t pid)
{
    for (int round = 0; round < 2; round++) {
        write_text_file("alive", "");
        for (struct task_status status; access("alive", F_OK) == 0; usleep(500)) {
            assert_true(task_read_status(pid, &status));
            assert_null(strchr("TZ", status.state));
        }
    }
}

static void leave_a_storm(const char *options)
{
    pid_t pid = shell_background("watched storm 2");
    const int signals[] = {SIGINT, SIGKILL, SIGKILL, SIGKILL};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        unlink("hits");
        struct shell_result run = shell("pevkit watch %s --follow counter -p %d -o hits & "
                                        "until [ -s hits ] || ! kill -0 $!; do sleep 0.01; done; "
                                        "kill -%d $!; wait $!",
                                        options, pid, signals[i]);
        assert_int_equal(run.status, signals[i] == SIGINT ? 0 : 128 + SIGKILL);
        assert_runs_on(pid);
    }
}

TEST(a_storm_survives_an_interrupt_or_a_kill)
{
    skip_without_watchpoints();
    leave_a_storm("");
}

TEST(a_paused_storm_survives_an_interrupt_or_a_kill)
{
    skip_unless_attached_may_pause();
    leave_a_storm("--values");
}

TEST(a_stopped_program_goes_on_when_continued)
{
    skip_unless_attached_may_pause();
    pid_t pid = shell_background("watched storm 2");
    assert_contains(shell_ok("pevkit watch --stop counter -p %d", pid).out,
                    format("gdb -p %d", pid));
    shell_ok("while grep -q '^State:.[^T]' /proc/%d/task/*/status; do sleep 0.01; done", pid);
    kill(pid, SIGCONT);
    assert_runs_on(pid);
}

static pid_t kill_the_watcher_of_a_launched_storm(const char *options)
{
    skip_without_watchpoints();
    unlink("hits");
    shell("pevkit watch %s --follow counter -o hits -- sh -c 'echo $$ >pid; exec watched storm' "
          ">/dev/null 2>&1 & until [ -s hits ] || ! kill -0 $!; do sleep 0.01; done; kill -9 $!; "
          "wait",
          options);
    return (pid_t)strtol(read_text_file("pid"), NULL, 10);
}

TEST(a_launched_program_outlives_pevkit_unless_it_pauses)
{
    pid_t pid = kill_the_watcher_of_a_launched_storm("");
    assert_runs_on(pid);
    kill(pid, SIGKILL);
    pid = kill_the_watcher_of_a_launched_storm("--values");
    while (!task_has_exited(pid, true))
        usleep(1000);
}

TEST_MAIN(CASE(new_threads_and_pointers_are_watched),
          CASE(values_and_later_libraries_work_when_attached),
          CASE(an_old_value_may_come_from_a_thread_that_is_left_out),
          CASE(a_storm_survives_an_interrupt_or_a_kill),
          CASE(a_paused_storm_survives_an_interrupt_or_a_kill),
          CASE(a_stopped_program_goes_on_when_continued),
          CASE(a_launched_program_outlives_pevkit_unless_it_pauses))
