#include "measuring.h"
#include <poll.h>

static struct pevkit_command_end run_to_the_end(struct pevkit_session *session)
{
    struct pevkit_command_end end;
    assert_ok(pevkit_session_start(session));
    assert_ok(pevkit_session_finish(session, &end));
    assert_true(pevkit_session_has_ended(session));
    assert_int_equal(poll(&(struct pollfd){pevkit_session_fd(session), POLLIN, 0}, 1, 0), 1);
    return end;
}

static struct pevkit_session *script_session(const char *script)
{
    return new_session(TARGET(.command = COMMAND("sh", "-c", (char *)script)));
}

TEST(gives_the_commands_status)
{
    assert_int_equal(run_to_the_end(script_session("exit 7")).exit_status, 7);
    struct pevkit_command_end end = run_to_the_end(script_session("kill -KILL $$"));
    assert_int_equal(end.exit_status, 128 + SIGKILL);
    assert_int_equal(end.signal, SIGKILL);
    assert_int_not_equal(end.usage.ru_maxrss, 0);
}

static void assert_cannot_run(char *name, enum pevkit_error_kind kind, const char *text)
{
    assert_fails(pevkit_session_start(new_session(TARGET(.command = COMMAND(name)))), kind, text);
}

TEST(explains_a_command_that_cannot_run)
{
    shell_ok("mkdir folder && touch plain && printf '#!/bin/sh\\r\\n' > dos && chmod +x dos");
    assert_cannot_run("no-such-command", PEVKIT_ERROR_COMMAND_NOT_FOUND, "command not found");
    assert_cannot_run("", PEVKIT_ERROR_COMMAND_NOT_FOUND, "command not found");
    assert_cannot_run("./absent", PEVKIT_ERROR_COMMAND_NOT_FOUND, "no such file");
    assert_cannot_run("dos", PEVKIT_ERROR_COMMAND_NOT_FOUND, "./dos");
    assert_cannot_run("ls -l", PEVKIT_ERROR_COMMAND_NOT_FOUND, "separate words");
    assert_cannot_run("./plain", PEVKIT_ERROR_COMMAND_NOT_RUN, "chmod +x");
    assert_cannot_run("./folder", PEVKIT_ERROR_COMMAND_NOT_RUN, "a folder");
    assert_cannot_run("./dos", PEVKIT_ERROR_COMMAND_NOT_RUN, "interpreter");
}

TEST(the_command_inherits_nothing_of_ours)
{
    /* glibc takes signal 33 for itself in any program with threads, so its state is cut out. */
    const char *script = "exec >%s; ls /proc/self/fd; "
                         "exec sed -nE '/^SigBlk/p; s/^(SigIgn:).{9}/\\1/p' /proc/self/status";
    pid_t child = fork();
    if (child == 0)
        _exit(execlp("sh", "sh", "-c", format(script, "alone"), NULL));
    assert_child_succeeds(child);
    struct pevkit_session *earlier = new_session(NULL);
    start_list(new_list("dummy:u"), earlier, OPEN_OPTIONS(.drain_in_background = true), 0);
    run_to_the_end(script_session(format(script, "measured")));
    assert_string_equal(read_text_file("measured"), read_text_file("alone"));
}

/* Returns what the command wrote, once it and the process that launched it are both gone. */
static const char *die_after_launching(bool start)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t launcher = fork();
    if (launcher == 0) {
        dup2(ends[1], STDOUT_FILENO);
        struct pevkit_session *session = script_session(
            format("while kill -0 %d 2>/dev/null; do sleep 0.01; done; echo ran", getpid()));
        if (start)
            error_discard(pevkit_session_start(session));
        raise(SIGKILL);
    }
    close(ends[1]);
    assert_int_equal(waitpid(launcher, NULL, 0), launcher);
    AUTO_CLOSE int output = ends[0];
    char text[8] = "";
    assert_true(read(output, text, sizeof text - 1) >= 0);
    return format("%s", text);
}

TEST(a_held_command_never_runs_if_we_die)
{
    assert_string_equal(die_after_launching(false), "");
}

TEST(a_started_command_runs_on_if_we_die)
{
    assert_string_equal(die_after_launching(true), "ran\n");
}

TEST(a_duration_ends_the_command)
{
    struct pevkit_command_end end = run_to_the_end(
        new_session(TARGET(.command = COMMAND("sleep", "100"), .duration_ns = 20 * NS_PER_MS)));
    assert_int_equal(end.exit_status, 0);
    assert_true(end.elapsed_ns >= 20 * NS_PER_MS);
}

TEST(an_interrupt_reaches_the_command_or_ends_the_session)
{
    struct pevkit_session *session = new_session(TARGET(.command = COMMAND("sleep", "100")));
    assert_ok(pevkit_session_start(session));
    pevkit_session_interrupt(session, 0);
    assert_false(pevkit_session_has_ended(session));
    pevkit_session_interrupt(session, SIGTERM);
    struct pevkit_command_end end;
    assert_ok(pevkit_session_finish(session, &end));
    assert_int_equal(end.signal, SIGTERM);

    pid_t pid = shell_background("sh -c 'echo; exec sleep 100'");
    session = new_session(TARGET(.pids = &pid, .pid_count = 1));
    pevkit_session_interrupt(session, SIGTERM);
    assert_int_equal(run_to_the_end(session).exit_status, 0);
    assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
}

TEST(ends_when_the_last_attached_task_does)
{
    pid_t process = shell_background("sh -c 'echo; exec sleep 100'");
    pid_t thread = shell_background("sh -c 'echo; exec sleep 100'");
    struct pevkit_session *session =
        new_session(TARGET(.pids = &process, .pid_count = 1, .tids = &thread, .tid_count = 1));
    kill(process, SIGKILL);
    waitpid(process, NULL, 0);
    assert_false(pevkit_session_has_ended(session));
    kill(thread, SIGKILL);
    run_to_the_end(session);
}

static void assert_refused(const struct pevkit_target *target, enum pevkit_error_kind kind,
                           const char *text)
{
    struct pevkit_session *session;
    struct pevkit_error *error = pevkit_session_create(target, &session);
    assert_true(error && pevkit_error_remedy(error));
    assert_fails(error, kind, text);
}

TEST(explains_a_bad_target)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_refused(TARGET(.pids = &child, .pid_count = 1), PEVKIT_ERROR_NOT_FOUND, "zombie");
    assert_child_succeeds(child);
    assert_refused(TARGET(.pids = &child, .pid_count = 1), PEVKIT_ERROR_NOT_FOUND, "no process");
    assert_refused(TARGET(.tids = &child, .tid_count = 1), PEVKIT_ERROR_NOT_FOUND, "no thread");
    assert_refused(TARGET(.pids = &child, .pid_count = 1, .all_cpus = true), PEVKIT_ERROR_USAGE,
                   "both");
    assert_refused(TARGET(.cpus = "65000"), PEVKIT_ERROR_NOT_FOUND, "CPU 65000");
    assert_refused(TARGET(.cpus = ""), PEVKIT_ERROR_USAGE, "empty");
}

TEST_MAIN(CASE(gives_the_commands_status), CASE(explains_a_command_that_cannot_run),
          CASE(the_command_inherits_nothing_of_ours), CASE(a_held_command_never_runs_if_we_die),
          CASE(a_started_command_runs_on_if_we_die), CASE(a_duration_ends_the_command),
          CASE(an_interrupt_reaches_the_command_or_ends_the_session),
          CASE(ends_when_the_last_attached_task_does), CASE(explains_a_bad_target))
