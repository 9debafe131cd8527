#include "support/shell.h"

#define TMUX "tmux -S socket "

static void end_tmux(__attribute__((unused)) void *unused)
{
    shell(TMUX "kill-server");
}

static void await_screen(const char *pattern)
{
    const char *wait =
        format("for i in $(seq 600); do " TMUX "capture-pane -p | grep -qE '%s' && exit; "
               "sleep 0.05; done; " TMUX "capture-pane -p >&2; exit 1",
               pattern);
    shell_ok("%s", wait);
}

TEST(the_screen_drills_into_callers)
{
    skip_unless_installed("tmux");
    pid_t target = shell_background("two_phases 600000 0");
    until_test_ends(&target, end_tmux);
    shell_ok("SHELL=/bin/sh " TMUX "-f /dev/null new-session -d -x 100 -y 20 "
             "'pevkit top -e cpu-clock:u -d 0.1 -p %d; echo ended with $?; read -r line'",
             target);
    await_screen("^ +(9[0-9]|100)\\.[0-9]+% .* two_phases +first_phase");
    shell_ok(TMUX "send-keys p Enter");
    await_screen("Callers of first_phase$");
    await_screen("% +two_phases +main$");
    shell_ok(TMUX "send-keys Enter");
    await_screen("Callers of first_phase <- main$");
    shell_ok(TMUX "resize-window -x 60 -y 8; " TMUX "send-keys Left Left");
    await_screen("two_phases +first_ph");
    await_screen("paused");
    shell_ok(TMUX "send-keys q");
    await_screen("ended with 0");
    shell_ok("kill -0 %d", target);
}

/* Runs a script in a window, which stays. */
static void in_window(const char *script)
{
    static int token;
    skip_unless_installed("tmux");
    until_test_ends(&token, end_tmux);
    write_text_file("script", format("%s\necho ended with $?; read -r line\n", script));
    shell_ok("SHELL=/bin/sh " TMUX "-f /dev/null new-session -d -x 100 -y 20 'sh script'");
}

#define TOP "pevkit top -e cpu-clock:u -d 0.05 "

TEST(a_commands_output_is_printed_when_the_screen_closes)
{
    /* It writes more than a terminal queues, and only once the screen is up. */
    in_window("mkfifo go done; " TOP "-- sh -c 'read x || echo no input >input; read x <go; "
              "seq 30000; test -t 1 && echo an error >/dev/stderr; echo >done; exec sleep 600'");
    await_screen("q: quit");
    shell_ok("echo >go; cat done; " TMUX "send-keys p");
    await_screen("paused");
    assert_lacks(shell_ok(TMUX "capture-pane -p").out, "an error");
    shell_ok(TMUX "send-keys q");
    await_screen("ended with 130");
    assert_contains(shell_ok(TMUX "capture-pane -p").out, "\n29999\n30000\nan error\nended");
    assert_string_equal(read_text_file("input"), "no input\n");
}

TEST(redirected_streams_stay_the_commands)
{
    in_window("echo piped | " TOP "-- sh -c 'cat >&2; echo >ready; exec sleep 600' 2>errors");
    await_screen("q: quit");
    shell_ok("until test -e ready; do sleep 0.01; done; " TMUX "send-keys q");
    await_screen("ended with 130");
    assert_string_equal(read_text_file("errors"), "piped\n");
}

TEST(with_a_file_for_the_result_the_command_keeps_the_terminal)
{
    in_window(TOP "-o tables -- sh -c 'read x; echo got $x'");
    shell_ok(TMUX "send-keys typed Enter");
    await_screen("ended with 0");
    assert_contains(shell_ok(TMUX "capture-pane -p").out, "got typed");
    assert_contains(read_text_file("tables"), "samples of cpu-clock");

    struct shell_result result = shell_ok(TOP "-d 600 --format json -o - -- echo its own");
    parse_json(result.out);
    assert_contains(result.err, "its own");
    assert_int_equal(shell(TOP "-o /dev/full -- true").status, 125);
}

TEST(without_a_terminal_it_prints_tables_that_follow_the_program)
{
    struct shell_result result = shell_unprivileged(
        "pevkit top -e cpu-clock:u -d 0.05 -E 1 --format json -- two_phases 300 600 3 2>lines");
    assert_int_equal(result.status, 3);
    assert_contains(read_text_file("lines"), "\"first_phase\"");
    json_t *last = json_array_get(
        json_object_get(parse_json(shell_ok("tail -n 1 lines").out), "functions"), 0);
    assert_string_equal(json_string_value(json_object_get(last, "function")), "second_phase");
}

TEST(wall_time_is_refused)
{
    struct shell_result result = shell("pevkit top --wall -- true");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "shows no waits");
}

TEST(the_whole_system_is_the_default)
{
    skip_unless_in_guest();
    shell_background("two_phases 600000 0");
    assert_contains(shell_ok("pevkit top --duration 2").out, "first_phase");
}

TEST_MAIN(CASE(the_screen_drills_into_callers),
          CASE(a_commands_output_is_printed_when_the_screen_closes),
          CASE(redirected_streams_stay_the_commands),
          CASE(with_a_file_for_the_result_the_command_keeps_the_terminal),
          CASE(without_a_terminal_it_prints_tables_that_follow_the_program),
          CASE(wall_time_is_refused), CASE(the_whole_system_is_the_default))
