/* Measurements that are ended from outside: by a kill, a full disk, Ctrl-C or the target's death.
 */
#include "support/shell.h"

#include "base/clock.h"
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>

/* Runs, and waits by turns, until the file "stop" exists or its folder is gone; then makes "done".
 */
#define TARGET                                                                                     \
    "sh -c 'touch alive; while [ -e alive ] && [ ! -e stop ]; do two_phases 20 0 2>&-; sleep "     \
    "0.02; "                                                                                       \
    "done; touch done'"
#define AWAIT(condition)                                                                           \
    "n=0; until " condition "; do [ $((n += 1)) -lt 1200 ] || exit 1; sleep 0.05; done"

static void kill_and_see_the_target_finish(pid_t pevkit)
{
    assert_int_equal(kill(pevkit, SIGKILL), 0);
    int status;
    assert_int_equal(waitpid(pevkit, &status, 0), pevkit);
    assert_true(WIFSIGNALED(status));
    shell_ok("[ ! -e done ] && touch stop && " AWAIT("[ -e done ]"));
}

static void kill_a_recorder(const char *command, const char *reader, const char *perf_reader,
                            const char *name)
{
    pid_t recorder = shell_background("%s -q -- " TARGET, command);
    shell_ok(AWAIT("pevkit %s | grep -q %s"), reader, name);
    kill_and_see_the_target_finish(recorder);
    struct shell_result result = shell_ok("pevkit %s", reader);
    assert_contains(result.out, name);
    assert_contains(result.err, "is incomplete");
    skip_unless_installed("perf");
    assert_contains(shell_ok("perf %s", perf_reader).out, name);
}

#define FOLDED "report --no-inline --format folded"
#define PERF_SCRIPT "script --no-inline"

TEST(a_killed_record_leaves_a_file_for_both_readers)
{
    kill_a_recorder("pevkit record", FOLDED, PERF_SCRIPT, "first_phase");
}

TEST(a_killed_wall_record_does)
{
    kill_a_recorder("pevkit record --wall", FOLDED, PERF_SCRIPT, "first_phase");
}

TEST(a_killed_sched_record_does)
{
    kill_a_recorder("pevkit sched record", "sched timehist", "script --show-task-events",
                    "two_phases");
}

TEST(a_killed_ptrace_record_does)
{
    kill_a_recorder("without_perf EPERM pevkit record", FOLDED, PERF_SCRIPT, "first_phase");
}

TEST(the_target_outlives_stat_and_top)
{
    kill_and_see_the_target_finish(shell_background("pevkit stat -- " TARGET));
    shell_ok("rm stop done");
    kill_and_see_the_target_finish(shell_background("pevkit top -- " TARGET));
}

/* The command ends only once the error has been seen. */
#define STOP_AFTER_ERROR(text) AWAIT("grep -q \"" text "\" errors") "; touch stop; wait"

static void assert_one_error(const char *text)
{
    assert_string_equal(shell_ok("grep -c '%s' errors", text).out, "1\n");
    assert_string_equal(read_text_file("status"), "125\n");
    shell_ok("test -e done");
}

TEST(a_full_disk_is_reported_at_once_and_keeps_the_start)
{
    if (shell("mkdir small; unshare -m mount -t tmpfs none small").status != 0)
        skip_because("this user cannot mount a small file system");
    write_text_file(
        "script",
        "mount -t tmpfs -o size=256k none small\n"
        "(pevkit record -o small/data -- " TARGET "; echo $? >status) 2>errors &\n" AWAIT(
            "pevkit " FOLDED
            " -i small/data | grep -q first_phase") "\n"
                                                    "cat /dev/zero "
                                                    ">small/filler\n" STOP_AFTER_ERROR(
                                                        "No space") "\n"
                                                                    "cp small/data perf.data\n"
                                                                    "pevkit record -o small/data "
                                                                    "touch ran 2>refused\n"
                                                                    "cmp small/data perf.data && "
                                                                    "ls small >listing\n");
    shell_ok("unshare -m sh script; test ! -e ran");
    assert_one_error("No space");
    assert_contains(shell_ok("pevkit " FOLDED).out, "first_phase");
    assert_contains(read_text_file("refused"), "No space");
    assert_string_equal(read_text_file("listing"), "data\nfiller\n");
}

TEST(a_closed_pipe_is_reported_at_once)
{
    shell_ok("(pevkit record -o - -- " TARGET "; echo $? >status) 2>errors | "
             "(" AWAIT("[ -e alive ]") ") & " STOP_AFTER_ERROR("Broken pipe"));
    assert_one_error("Broken pipe");
    shell_ok("rm alive stop done errors; mkfifo pipe; head -c 1 pipe & "
             "(pevkit stat -I 10 -o pipe -- " TARGET
             "; echo $? >status) 2>errors & " STOP_AFTER_ERROR("Broken pipe"));
    assert_one_error("Broken pipe");
}

struct interrupted_run {
    int status;
    uint64_t elapsed_ns;
    const char *output;
};

/* On a terminal of its own, which sends the signal to the whole process group. */
static struct interrupted_run run_with_ctrl_c(const char *line, uint64_t delay_ns)
{
    char *command[16] = {0};
    char *rest = format("%s", line);
    for (size_t i = 0; rest; i++)
        command[i] = strsep(&rest, " ");
    int terminal;
    int until_exec[2];
    assert_int_equal(pipe2(until_exec, O_CLOEXEC), 0);
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        execvp(command[0], command);
        _exit(127);
    }
    close(until_exec[1]);
    assert_int_equal(read(until_exec[0], &(char){0}, 1), 0);
    close(until_exec[0]);
    uint64_t start_ns = clock_now_ns();
    struct timespec delay = clock_timespec(delay_ns);
    if (ppoll(&(struct pollfd){.fd = terminal}, 1, &delay, NULL) == 0)
        assert_int_equal(write(terminal, "\003", 1), 1);
    const char *output = "";
    char text[4096];
    for (ssize_t size; (size = read(terminal, text, sizeof text)) > 0;)
        output = format("%s%.*s", output, (int)size, text);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    close(terminal);
    return (struct interrupted_run){WIFEXITED(status) ? WEXITSTATUS(status)
                                                      : 128 + WTERMSIG(status),
                                    clock_now_ns() - start_ns, output};
}

static void assert_only_whole_results(void)
{
    shell_ok("if [ -e perf.data.old ]; then grep -q earlier perf.data.old && pevkit script; "
             "else grep -q earlier perf.data; fi && rm -f perf.data perf.data.old pevkit.html");
    assert_string_equal(shell_ok("ls").out, "");
}

TEST(ctrl_c_at_any_moment_loses_and_leaves_nothing)
{
    const char *const commands[] = {"pevkit record",       "pevkit record --wall",
                                    "pevkit sched record", "pevkit profile",
                                    "pevkit stat -r 3",    "without_perf EPERM pevkit record"};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct interrupted_run whole =
            run_with_ctrl_c(format("%s true", commands[i]), 100 * NS_PER_SECOND);
        assert_int_equal(whole.status, 0);
        shell_ok("rm -f perf.data* pevkit.html");
        for (int round = 0; round < 12; round++) {
            write_text_file("perf.data", "earlier");
            /* Most of what can go wrong is early. A signal that got lost would leave the sleep. */
            uint64_t delay_ns = (random_next(&seed) % whole.elapsed_ns) >> (round % 3);
            bool sleeps = round % 2;
            const char *line = format("%s %s", commands[i], sleeps ? "sleep 60" : "true");
            struct interrupted_run run = run_with_ctrl_c(line, delay_ns);
            if (run.status != 128 + SIGINT && (run.status != 0 || sleeps))
                fail_msg("`%s` gave %d: %.600s", line, run.status, run.output);
            assert_only_whole_results();
        }
    }
}

TEST(a_target_may_die_during_the_attach)
{
    const char *const commands[] = {"record", "record --wall", "stat", "sched record"};
    uint64_t seed = 2;
    for (size_t round = 0; round < 16; round++) {
        struct shell_result result =
            shell("churn %d 8 0 & pevkit %s -p $!; status=$?; wait $! && exit $status",
                  (int)(random_next(&seed) % 12), commands[round % COUNT_OF(commands)]);
        assert_contains(result.out, "churned");
        if (result.status == 0)
            continue;
        assert_int_equal(result.status, 125);
        if (!strstr(result.err, "exited") && !strstr(result.err, "there is no process"))
            fail_msg("%s", result.err);
    }
    assert_string_equal(shell("ls | grep -v 'perf.data$' | grep -v old").out, "");
}

TEST(a_target_may_die_while_its_group_is_opened)
{
    const char *events = "faults:u";
    for (int i = 0; i < 8; i++)
        events = format("%s,%s", events, events);
    /* The first 256 descriptors are for trials. */
    for (int round = 0; round < 8; round++) {
        struct shell_result result =
            shell("sleep 60 & target=$!; pevkit stat -e %s -p $target & "
                  "while [ -e /proc/$!/exe ] && [ ! -e /proc/$!/fd/280 ]; do :; done; "
                  "kill -9 $target; wait $!",
                  events);
        if (result.status != 0)
            assert_contains(result.err, "the target exited");
    }
}

TEST_MAIN(CASE(a_target_may_die_while_its_group_is_opened),
          CASE(a_killed_record_leaves_a_file_for_both_readers), CASE(a_killed_wall_record_does),
          CASE(a_killed_sched_record_does), CASE(a_killed_ptrace_record_does),
          CASE(the_target_outlives_stat_and_top),
          CASE(a_full_disk_is_reported_at_once_and_keeps_the_start),
          CASE(a_closed_pipe_is_reported_at_once),
          CASE(ctrl_c_at_any_moment_loses_and_leaves_nothing),
          CASE(a_target_may_die_during_the_attach))
