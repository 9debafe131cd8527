#include "kernel/open_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The calls in each calling convention that this kernel may offer, our own open first. */
static const struct held_call {
    uint32_t architecture;
    uint32_t number;
    bool is_ptrace;
} held_calls[] = {
#if defined(__x86_64__)
    {AUDIT_ARCH_X86_64, SYS_perf_event_open, false},
    {AUDIT_ARCH_X86_64, SYS_perf_event_open | __X32_SYSCALL_BIT, false},
    {AUDIT_ARCH_I386, 336, false},
    {AUDIT_ARCH_X86_64, SYS_ptrace, true},
    {AUDIT_ARCH_X86_64, 521 | __X32_SYSCALL_BIT, true},
    {AUDIT_ARCH_I386, 26, true},
#elif defined(__aarch64__)
    {AUDIT_ARCH_AARCH64, SYS_perf_event_open, false},
    {AUDIT_ARCH_ARM, 364, false},
#else
    {AUDIT_ARCH_PPC64LE, SYS_perf_event_open, false},
#endif
};

bool system_call_is_native(uint32_t architecture)
{
    return architecture == held_calls[0].architecture;
}

static const struct held_call *find_held_call(uint32_t architecture, uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(held_calls); i++)
        if (held_calls[i].architecture == architecture && held_calls[i].number == number)
            return &held_calls[i];
    return NULL;
}

bool system_call_is_held(uint32_t architecture, uint64_t number)
{
    return find_held_call(architecture, number) != NULL;
}

bool system_call_opens_event(uint32_t architecture, uint64_t number)
{
    const struct held_call *call = find_held_call(architecture, number);
    return call && !call->is_ptrace;
}

/* It looks at no argument but ptrace's, so the kernel caches the verdict for all other calls. */
static int add_filter(void)
{
    enum {
        STEPS = 9
    };
    struct sock_filter program[COUNT_OF(held_calls) * STEPS + 1];
    for (size_t i = 0; i < COUNT_OF(held_calls); i++) {
        const struct held_call *call = &held_calls[i];
        const struct sock_filter test[STEPS] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->architecture, 0, 7),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, call->is_ptrace ? 0 : 4, 5),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PTRACE_TRACEME, 2, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PTRACE_ATTACH, 1, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PTRACE_SEIZE, 0, 1),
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
