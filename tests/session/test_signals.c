/* How the command line passes signals on to the command that it measures. */
#include "measuring.h"
#include <fcntl.h>

#define RECORD "pevkit record -o signals.data -e dummy:u --call-graph fp"

static int status_of(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_signal_sent_only_to_pevkit_is_passed_on)
{
    pid_t pevkit = shell_background(
        RECORD " -- sh -c 'trap \"exit 9\" TERM; echo; while :; do sleep 0.01; done' 2>log");
    kill(pevkit, SIGTERM);
    assert_int_equal(status_of(pevkit), 9);
}

TEST(an_interrupt_ends_a_background_job_that_ignores_it)
{
    pid_t pevkit = shell_background("env --ignore-signal=INT " RECORD
                                    " -- sh -c 'echo; exec sleep 100' 2>log");
    kill(pevkit, SIGINT);
    assert_int_equal(status_of(pevkit), 128 + SIGTERM);
}

TEST(repeated_signals_leave_a_stubborn_command_running)
{
    pid_t pevkit =
        shell_background("env --default-signal " RECORD " -- sh -c 'trap \"\" INT TERM HUP; "
                         "echo $$ >pid; echo; exec sleep 100' 2>log");
    kill(pevkit, SIGHUP);
    kill(pevkit, SIGINT);
    kill(pevkit, SIGTERM);
    int status = status_of(pevkit);
    assert_int_equal(kill((pid_t)strtol(read_text_file("pid"), NULL, 10), SIGKILL), 0);
    assert_int_equal(status, 128 + SIGTERM);
    assert_contains(read_text_file("log"), "leaving it to run");
}

TEST(the_command_keeps_the_dispositions_that_pevkit_was_given)
{
    const char *show = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
    assert_string_equal(shell_ok(RECORD " -- %s", show).out, shell_ok("%s", show).out);
    const char *ignoring = "env --ignore-signal=CHLD,HUP";
    assert_string_equal(shell_ok("%s " RECORD " -- %s", ignoring, show).out,
                        shell_ok("%s %s", ignoring, show).out);
}

static void read_up_to(int terminal, char wanted)
{
    for (char last = 0; last != wanted;)
        assert_int_equal(read(terminal, &last, 1), 1);
}

TEST(ctrl_c_reaches_the_command_once)
{
    AUTO_CLOSE int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0 || unlockpt(terminal) != 0)
        skip_because("there are no pseudo-terminals here");
    pid_t pevkit = fork();
    if (pevkit == 0) {
        setsid();
        int side = open(ptsname(terminal), O_RDWR);
        for (int fd = 0; fd < 3; fd++)
            dup2(side, fd);
        _exit(execlp("sh", "sh", "-c", "exec env --default-signal " RECORD " -- count_interrupts",
                     NULL));
    }
    read_up_to(terminal, '>');
    assert_int_equal(write(terminal, "\003", 1), 1);
    read_up_to(terminal, '!');
    kill(pevkit, SIGTERM);
    assert_int_equal(status_of(pevkit), 1);
}

TEST_MAIN(CASE(a_signal_sent_only_to_pevkit_is_passed_on),
          CASE(an_interrupt_ends_a_background_job_that_ignores_it),
          CASE(repeated_signals_leave_a_stubborn_command_running),
          CASE(the_command_keeps_the_dispositions_that_pevkit_was_given),
          CASE(ctrl_c_reaches_the_command_once))
