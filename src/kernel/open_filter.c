#include "kernel/open_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The call in each calling convention that this kernel may offer, our own first. */
static const struct {
    uint32_t architecture;
    uint32_t number;
} conventions[] = {
#if defined(__x86_64__)
    {AUDIT_ARCH_X86_64, SYS_perf_event_open},
    {AUDIT_ARCH_X86_64, SYS_perf_event_open | __X32_SYSCALL_BIT},
    {AUDIT_ARCH_I386, 336},
#elif defined(__aarch64__)
    {AUDIT_ARCH_AARCH64, SYS_perf_event_open},
    {AUDIT_ARCH_ARM, 364},
#else
    {AUDIT_ARCH_PPC64LE, SYS_perf_event_open},
#endif
};

bool system_call_is_native(uint32_t architecture)
{
    return architecture == conventions[0].architecture;
}

bool system_call_opens_event(uint32_t architecture, uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if (conventions[i].architecture == architecture && conventions[i].number == number)
            return true;
    return false;
}

/* It looks at no argument, so the kernel caches the verdict for all other calls. */
static int add_filter(void)
{
    enum {
        STEPS = 5
    };
    struct sock_filter program[COUNT_OF(conventions) * STEPS + 1];
    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        const struct sock_filter test[STEPS] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, conventions[i].architecture, 0, 3),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, conventions[i].number, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        };
        memcpy(&program[i * STEPS], test, sizeof test);
    }
    program[COUNT_OF(program) - 1] =
        (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    /* Without SPEC_ALLOW, older kernels slow every filtered thread with Spectre mitigations. */
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                        &(struct sock_fprog){COUNT_OF(program), program});
}

struct pevkit_error *open_filter_install(int *listener, bool *lost_privilege)
{
    *listener = add_filter();
    *lost_privilege =
        *listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    if (*lost_privilege)
        *listener = add_filter();
    if (*listener >= 0)
        return NULL;
    if (errno == EBUSY)
        return error_with_remedy(
            error_new(
                PEVKIT_ERROR_UNSUPPORTED,
                "cannot audit here: another program already listens to this one's system calls"),
            "The kernel allows one seccomp listener. Run outside that audit or container.");
    return error_with_remedy(error_system(errno, "cannot install a seccomp filter"),
                             "Auditing needs Linux 5.8 or later, with CONFIG_SECCOMP_FILTER.");
}

bool open_filter_receive(int listener, struct seccomp_notif *call)
{
    memset(call, 0, sizeof *call);
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, call) == 0;
}

bool open_filter_release(int listener, const struct seccomp_notif *call)
{
    struct seccomp_notif_resp answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    return TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer)) == 0;
}

bool open_filter_is_in_use(int listener)
{
    struct pollfd state = {.fd = listener};
    return poll(&state, 1, 0) != 1 || !(state.revents & POLLHUP);
}
