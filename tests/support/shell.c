#include "support/shell.h"

#include "base/file.h"
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    NOBODY = 65534
};

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MINIMUM(limit.rlim_cur, most);
    setrlimit(resource, &limit);
}

void become_unprivileged(void)
{
    lower_limit(RLIMIT_NOFILE, 1024);
    lower_limit(RLIMIT_MEMLOCK, 8 << 20);
    if (geteuid() != 0)
        return;
    if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        abort();
    prctl(PR_SET_DUMPABLE, 1);
}

static pid_t start(const char *script, bool unprivileged, int out, int err)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child > 0)
        return child;
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    if (unprivileged)
        become_unprivileged();
    execl("/bin/sh", "sh", "-c", script, NULL);
    _exit(127);
}

static const char *written_to(int fd)
{
    return read_text_file(format("/proc/self/fd/%d", fd));
}

static struct shell_result run(const char *script, bool unprivileged)
{
    AUTO_CLOSE int out = memfd_create("out", MFD_CLOEXEC);
    AUTO_CLOSE int err = memfd_create("err", MFD_CLOEXEC);
    /* Several processes may write at once. */
    fcntl(out, F_SETFL, O_APPEND);
    fcntl(err, F_SETFL, O_APPEND);
    pid_t child = start(script, unprivileged, out, err);
    int status;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    struct shell_result result = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = written_to(out),
        .err = written_to(err),
    };
    assert_lacks(result.err, "Sanitizer:");
    assert_lacks(result.err, "runtime error:");
    return result;
}

struct shell_result shell(const char *script_format, ...)
{
    return run(until_test_ends(TEXT_FORMAT_ARGUMENTS(script_format), free), false);
}

struct shell_result shell_ok(const char *script_format, ...)
{
    const char *script = until_test_ends(TEXT_FORMAT_ARGUMENTS(script_format), free);
    struct shell_result result = run(script, false);
    if (result.status != 0)
        fail_msg("`%.300s` exited with %d:\n%.600s", script, result.status, result.err);
    return result;
}

struct shell_result shell_unprivileged(const char *script_format, ...)
{
    if (run(format("test -x '%s'", workload_path("")), true).status != 0)
        skip_because("an unprivileged user cannot reach the build folder");
    return run(until_test_ends(TEXT_FORMAT_ARGUMENTS(script_format), free), true);
}

struct background_program {
    pid_t pid;
    int output;
};

static void end_background_program(void *resource)
{
    AUTO_FREE struct background_program *program = resource;
    /* Unless the test has collected it, after which the pid may be somebody else's. */
    if (waitpid(program->pid, NULL, WNOHANG) == 0) {
        kill(program->pid, SIGKILL);
        waitpid(program->pid, NULL, 0);
    }
    close(program->output);
}

pid_t shell_background(const char *command_format, ...)
{
    const char *command = until_test_ends(TEXT_FORMAT_ARGUMENTS(command_format), free);
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    struct background_program *program = malloc(sizeof *program);
    assert_non_null(program);
    program->pid = start(format("exec %s", command), false, ends[1], STDERR_FILENO);
    program->output = ends[0];
    until_test_ends(program, end_background_program);
    close(ends[1]);
    for (char last = 0; last != '\n';)
        assert_int_equal(read(program->output, &last, 1), 1);
    return program->pid;
}
