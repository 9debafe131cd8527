#include "tracer/doorbell.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer takes every clone() for a fork, and resets its state in the memory that we share.
 */
extern __typeof__(clone) __clone;
#define clone __clone
#endif

enum {
    STACK_BYTES = 64 << 10
};

/* It runs on its creator's thread-local storage, so it makes only calls that cannot fail. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static int idle(void *argument)
{
    const struct doorbell *doorbell = argument;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    while (syscall(SYS_getppid) == doorbell->owner) {
        struct timespec tick = doorbell->tick;
        syscall(SYS_ppoll, NULL, 0, tick.tv_sec || tick.tv_nsec ? &tick : NULL, NULL, 0);
        syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
    }
    return 0;
}

struct pevkit_error *doorbell_init(struct doorbell *doorbell, uint64_t tick_ns)
{
    doorbell->tick = clock_timespec(tick_ns);
    TRY_ALLOC(doorbell->stack = malloc(STACK_BYTES));
    doorbell->owner = getpid();
    pid_t pid =
        clone(idle, (char *)doorbell->stack + STACK_BYTES, CLONE_VM | CLONE_FILES, doorbell);
    if (pid < 0)
        return error_system(errno, "cannot prepare to trace the target");
    doorbell->pid = pid;
    return NULL;
}

void doorbell_deinit(struct doorbell *doorbell)
{
    doorbell_ring(doorbell);
    if (doorbell->pid)
        TEMP_FAILURE_RETRY(waitpid(doorbell->pid, NULL, __WALL));
    doorbell->pid = 0;
    free(TAKE(doorbell->stack));
}

void doorbell_ring(const struct doorbell *doorbell)
{
    pid_t pid = doorbell->pid;
    if (pid)
        kill(pid, SIGKILL);
}
