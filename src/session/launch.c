#include "session/launch.h"

#include "base/descriptor_limit.h"
#include "base/text.h"
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

enum {
    STATUS_NOT_RUN = 126,
    EXECVP_KILOBYTES = 640 /* what a held command may still page in on its way to the exec */
};

/* The exec will drop the caller's handlers; until then they must not run in the wrong process. */
static void drop_signal_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
    }
}

/* The gate takes our size, brings one byte to go ahead, and takes back the errno of a failed exec.
 */
static _Noreturn void wait_then_exec(int gate, char *const *command, bool stdout_to_stderr)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    send(gate, &usage.ru_maxrss, sizeof usage.ru_maxrss, MSG_NOSIGNAL);
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(STATUS_NOT_RUN);
    if (stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        close(STDOUT_FILENO);
    descriptor_limit_restore();
    execvp(command[0], command);
    int failure = errno;
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(STATUS_NOT_RUN);
}

struct pevkit_error *launch_init(struct launch *launch, char *const *command, bool stdout_to_stderr)
{
    TRY_ALLOC(launch->name = strdup(command[0]));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot prepare to run '%s'", launch->name);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t pid = fork();
    int failure = errno;
    if (pid == 0)
        drop_signal_handlers();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (pid < 0)
        return error_system(failure, "cannot make a process for '%s'", launch->name);
    if (pid == 0) {
        close(ours);
        wait_then_exec(theirs, command, stdout_to_stderr);
    }
    launch->pid = pid;
    launch->held = true;
    launch->gate = take_descriptor(&ours);
    close_and_forget(&theirs);
    TEMP_FAILURE_RETRY(read(launch->gate, &launch->held_kilobytes, sizeof launch->held_kilobytes));
    return NULL;
}

static void remove_command(struct launch *launch)
{
    launch_signal(launch, SIGKILL);
    error_discard(launch_collect(launch, &(struct pevkit_command_end){0}));
}

void launch_deinit(struct launch *launch)
{
    if (launch->held) {
        close(launch->gate);
        remove_command(launch);
    } else if (launch->pid) {
        waitpid(launch->pid, NULL, WNOHANG);
    }
    free(launch->name);
    *launch = (struct launch){0};
}

char *launch_find_command(const char *name, struct stat *status)
{
    *status = (struct stat){0};
    if (strchr(name, '/'))
        return stat(name, status) == 0 || errno == EACCES ? strdup(name) : NULL;
    const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
    for (; *name; folders++) {
        int length = (int)strcspn(folders, ":");
        AUTO_FREE char *path = text_format("%.*s%s%s", length, folders, length ? "/" : "", name);
        if (path && stat(path, status) == 0 && !S_ISDIR(status->st_mode))
            return TAKE(path);
        folders += length;
        if (!*folders)
            break;
    }
    return NULL;
}

const char *launch_privilege_of(const char *name)
{
    struct stat status;
    AUTO_FREE char *path = launch_find_command(name, &status);
    if (!path || !S_ISREG(status.st_mode))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != geteuid())
        return "is setuid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getegid())
        return "is setgid";
    return getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

static struct pevkit_error *not_found(const char *name)
{
    if (strchr(name, '/'))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_COMMAND_NOT_FOUND, "cannot run '%s': no such file", name),
            "Check the path.");
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_COMMAND_NOT_FOUND, "cannot run '%s': command not found", name);
    if (strchr(name, ' '))
        return error_with_remedy(error, "Give the command and its arguments as separate words, or "
                                        "run a shell line with sh -c 'LINE'.");
    if (access(name, X_OK) == 0)
        return error_with_remedy(error, "For the one in this folder, write ./%s.", name);
    return error_with_remedy(error, "Check its spelling and PATH, or give its whole path.");
}

static struct pevkit_error *not_run(const char *name, const char *cause, const char *remedy)
{
    return error_with_remedy(
        error_new(PEVKIT_ERROR_COMMAND_NOT_RUN, "cannot run '%s': %s", name, cause), "%s", remedy);
}

static struct pevkit_error *explain_failed_exec(const char *name, int failure)
{
    /* The errno cannot tell: ENOENT may be an interpreter's, and EACCES any folder's in PATH. */
    struct stat status;
    AUTO_FREE char *path = launch_find_command(name, &status);
    if (!path)
        return not_found(name);
    if (S_ISDIR(status.st_mode))
        return not_run(name, "it is a folder", "Name a program.");
    if (failure == ENOENT)
        return not_run(name, "the interpreter or loader that it names does not exist",
                       "Check a script's #! line, which must not end in a carriage return, or a "
                       "program's loader with `readelf -l`.");
    if (failure == EACCES)
        return not_run(name, "permission denied",
                       "Make it executable (chmod +x), on a file system without noexec.");
    char scratch[128];
    return not_run(name, strerror_r(failure, scratch, sizeof scratch),
                   "Check that it runs by itself.");
}

struct pevkit_error *launch_release(struct launch *launch)
{
    AUTO_CLOSE int gate = launch->gate;
    launch->held = false;
    /* If a signal has killed it meanwhile, it ends like any other command. */
    send(gate, "", 1, MSG_NOSIGNAL);
    int failure;
    if (TEMP_FAILURE_RETRY(read(gate, &failure, sizeof failure)) != sizeof failure)
        return NULL;
    remove_command(launch);
    return error_with_errno(explain_failed_exec(launch->name, failure), failure);
}

void launch_signal(const struct launch *launch, int signal)
{
    pid_t pid = launch->pid;
    if (pid)
        kill(pid, signal);
}

void launch_describe_end(int wait_status, struct pevkit_command_end *end)
{
    end->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    end->exit_status = end->signal ? 128 + end->signal : WEXITSTATUS(wait_status);
}

struct pevkit_error *launch_collect(struct launch *launch, struct pevkit_command_end *end)
{
    int status;
    pid_t pid = atomic_exchange(&launch->pid, 0);
    if (!pid) /* a tracer was first */
        return NULL;
    if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &end->usage)) < 0)
        return error_with_remedy(error_system(errno, "cannot learn how '%s' ended", launch->name),
                                 "Do not ignore SIGCHLD or wait for the command elsewhere.");
    launch_describe_end(status, end);
    end->peak_bytes = (uint64_t)end->usage.ru_maxrss * 1024;
    end->peak_is_bound = end->usage.ru_maxrss <= launch->held_kilobytes + EXECVP_KILOBYTES;
    return NULL;
}
