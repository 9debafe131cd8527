#include "kernel/tracee_calls.h"

#include <elf.h>
#include <limits.h>
#include <linux/audit.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    MEMORY_DEVICES = 1,           /* the major number of /dev/null and its like */
    WHOLE_RANDOM_BYTES = 256,
};

#if defined(__x86_64__)

enum {
    CALL_INSTRUCTION_BYTES = 2
};
#define RESULT(registers) (registers).rax
#define TIMEOUT(registers) (registers).r10

static void step_back_to_call(machine_registers *registers, long number)
{
    registers->rax = (uint64_t)number;
    registers->orig_rax = UINT64_MAX;
    registers->rip -= CALL_INSTRUCTION_BYTES;
}

void tracee_postpone_call(pid_t tid)
{
    machine_registers registers;
    if (!tracee_get_registers(tid, &registers))
        return;
    step_back_to_call(&registers, (long)registers.orig_rax);
    (void)!tracee_set_registers(tid, &registers);
}

bool tracee_last_call(const machine_registers *registers, struct tracee_call *call, int64_t *result)
{
    const machine_registers *r = registers;
    *call = (struct tracee_call){(long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
    *result = (int64_t)r->rax;
    return call->number >= 0;
}

void tracee_make_call(pid_t tid, machine_registers *returning, const struct tracee_call *call)
{
    returning->orig_rax = UINT64_MAX;
    machine_registers registers = *returning;
    step_back_to_call(&registers, call->number);
    registers.rdi = call->arguments[0];
    registers.rsi = call->arguments[1];
    registers.rdx = call->arguments[2];
    (void)!tracee_set_registers(tid, &registers);
}

#else

#ifdef __aarch64__
#define RESULT(registers) (registers).regs[0]
#define TIMEOUT(registers) (registers).regs[3]
#else
#define RESULT(registers) (registers).gpr[3]
#define TIMEOUT(registers) (registers).gpr[6]
#endif

void tracee_postpone_call(pid_t tid)
{
#ifdef __aarch64__
    machine_registers registers;
    int none = -1;
    if (!tracee_get_registers(tid, &registers) ||
        ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &(struct iovec){&none, sizeof none}) != 0)
        return;
    registers.pc -= sizeof(uint32_t);
    (void)!tracee_set_registers(tid, &registers);
#else
    (void)tid;
#endif
}

bool tracee_last_call(const machine_registers *registers, struct tracee_call *call, int64_t *result)
{
    (void)registers, (void)call, (void)result;
    return false;
}

void tracee_make_call(pid_t tid, machine_registers *returning, const struct tracee_call *call)
{
    (void)tid, (void)returning, (void)call;
}

#endif

bool tracee_architecture_is_native(uint32_t audit_architecture)
{
    return audit_architecture & __AUDIT_ARCH_64BIT;
}

void tracee_return_from_call(pid_t tid, machine_registers registers, int64_t result)
{
    RESULT(registers) = (uint64_t)result;
    (void)!tracee_set_registers(tid, &registers);
}

void tracee_restart_call(pid_t tid)
{
    machine_registers registers;
    /* The kernel acts on that result only on a thread that has something pending. */
    if (tracee_get_registers(tid, &registers) && tracee_interrupt(tid))
        tracee_return_from_call(tid, registers, -RESTART_UNLESS_HANDLED);
}

bool tracee_call_has_timeout(const struct tracee_call *call)
{
    bool is_epoll = call->number == SYS_epoll_pwait;
#ifdef SYS_epoll_wait
    is_epoll |= call->number == SYS_epoll_wait;
#endif
    return is_epoll && (int)call->arguments[TIMEOUT_ARGUMENT] > 0;
}

void tracee_set_timeout(pid_t tid, uint64_t milliseconds)
{
    machine_registers registers;
    if (!tracee_get_registers(tid, &registers))
        return;
    TIMEOUT(registers) = milliseconds;
    (void)!tracee_set_registers(tid, &registers);
}

struct descriptor_link {
    char path[64];
};

static struct descriptor_link link_to(pid_t tid, uint64_t fd)
{
    struct descriptor_link link;
    snprintf(link.path, sizeof link.path, "/proc/%d/fd/%d", tid, (int)fd);
    return link;
}

/* /dev/zero, /dev/full and the two of random bytes, which fill any buffer if they are let. */
static bool is_endless_device(struct descriptor_link link)
{
    struct stat status;
    if (stat(link.path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    dev_t device = status.st_rdev;
    return device == makedev(1, 5) || (device >= makedev(1, 7) && device <= makedev(1, 9));
}

static bool is_stream(struct descriptor_link link)
{
    struct stat status;
    return stat(link.path, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
            (S_ISCHR(status.st_mode) && major(status.st_rdev) != MEMORY_DEVICES));
}

/* A datagram is short by nature, and must never be joined to the next. */
static bool is_stream_socket(struct descriptor_link link)
{
    char protocol[32] = "";
    return getxattr(link.path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

bool tracee_call_may_be_cut_short(pid_t tid, const struct tracee_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_write:
    case SYS_sendto:
        return arguments[2] > PIPE_BUF && is_stream(link_to(tid, arguments[0]));
    case SYS_writev:
    case SYS_sendmsg:
        return is_stream(link_to(tid, arguments[0]));
    case SYS_read:
    case SYS_pread64:
        return arguments[2] > WHOLE_RANDOM_BYTES && is_endless_device(link_to(tid, arguments[0]));
    case SYS_recvfrom:
        return (arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               is_stream_socket(link_to(tid, arguments[0]));
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL;
    case SYS_getrandom:
        return arguments[1] > WHOLE_RANDOM_BYTES;
    case SYS_sendfile:
    case SYS_splice:
    case SYS_copy_file_range:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_io_uring_enter:
        return true;
    default:
        return false;
    }
}

bool tracee_call_advance(struct tracee_call *call, uint64_t done)
{
    bool takes_descriptor = call->number == SYS_read || call->number == SYS_pread64 ||
                            call->number == SYS_write || call->number == SYS_sendto ||
                            call->number == SYS_recvfrom;
    uint64_t *buffer = &call->arguments[takes_descriptor];
    uint64_t *size = buffer + 1;
    if ((!takes_descriptor && call->number != SYS_getrandom) || done >= *size)
        return false;
    *buffer += done;
    *size -= done;
    return true;
}
