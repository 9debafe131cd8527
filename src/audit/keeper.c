#include "audit/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* It must hold no terminal, pipe or mount busy, nor die with pevkit's process group or name. */
static void leave_caller_behind(int *listener, int *lifeline)
{
    setsid();
    prctl(PR_SET_NAME, "attr-keeper");
    (void)!chdir("/");
    if (*lifeline == 0)
        *lifeline = dup(*lifeline);
    *listener = dup2(*listener, 0);
    *lifeline = dup2(*lifeline, 1);
    closefrom(2);
}

static _Noreturn void keep(int listener, int lifeline, struct seccomp_notif *call)
{
    leave_caller_behind(&listener, &lifeline);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = lifeline}, 1, -1));
    open_filter_release(listener, call);
    struct pollfd state = {.fd = listener, .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(&state, 1, -1)) == 1 && !(state.revents & (POLLHUP | POLLNVAL)))
        if ((state.revents & POLLIN) && open_filter_receive(listener, call))
            open_filter_release(listener, call);
    _exit(0);
}

struct pevkit_error *keeper_init(struct keeper *keeper, int *listener)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot prepare to audit");
    AUTO_CLOSE int theirs = ends[0];
    AUTO_CLOSE int ours = ends[1];
    struct seccomp_notif *call =
        mmap(NULL, sizeof *call, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(call != MAP_FAILED);
    keeper->call = call;

    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t pid = fork();
    if (pid == 0)
        keep(*listener, theirs, call);
    int failure = errno;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (pid < 0)
        return error_system(failure, "cannot prepare to audit");
    *keeper = (struct keeper){pid, take_descriptor(listener), take_descriptor(&ours), call};
    return NULL;
}

void keeper_hand_over(struct keeper *keeper)
{
    close_and_forget(&keeper->lifeline);
}

void keeper_deinit(struct keeper *keeper)
{
    if (keeper->pid) {
        keeper_hand_over(keeper);
        if (!open_filter_is_in_use(keeper->listener))
            TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
        close(keeper->listener);
    }
    if (keeper->call)
        munmap(keeper->call, sizeof *keeper->call);
    *keeper = (struct keeper){0};
}
