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
          CASE(without_a_terminal_it_prints_tables_that_follow_the_program),
          CASE(wall_time_is_refused), CASE(the_whole_system_is_the_default))
