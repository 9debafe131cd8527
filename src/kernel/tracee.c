#include "kernel/tracee.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The system call itself, since the C library's wrapper mixes a word that was read with errors. */
static long call(int request, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)request, (long)tid, address, data);
}

struct tracee_stop tracee_classify(int wait_status)
{
    if (!WIFSTOPPED(wait_status))
        return (struct tracee_stop){TRACEE_ENDED, 0};
    int signal = WSTOPSIG(wait_status);
    switch (wait_status >> 16) {
    case 0:
        return signal == (SIGTRAP | 0x80) ? (struct tracee_stop){TRACEE_SYSCALL, 0}
                                          : (struct tracee_stop){TRACEE_SIGNAL, signal};
    case PTRACE_EVENT_SECCOMP:
        return (struct tracee_stop){TRACEE_SYSCALL, 0};
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        return (struct tracee_stop){TRACEE_CLONED, 0};
    case PTRACE_EVENT_EXEC:
        return (struct tracee_stop){TRACEE_EXEC, 0};
    case PTRACE_EVENT_EXIT:
        return (struct tracee_stop){TRACEE_EXITING, 0};
    default:
        return (struct tracee_stop){signal == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_GROUP_STOP, 0};
    }
}

bool tracee_seize(pid_t tid, unsigned options)
{
    return call(PTRACE_SEIZE, tid, 0, options) == 0;
}

bool tracee_interrupt(pid_t tid)
{
    return call(PTRACE_INTERRUPT, tid, 0, 0) == 0;
}

bool tracee_resume(pid_t tid, enum tracee_pace pace, int signal)
{
    return call((int)pace, tid, 0, (uintptr_t)signal) == 0;
}

bool tracee_set_options(pid_t tid, unsigned options)
{
    return call(PTRACE_SETOPTIONS, tid, 0, options) == 0;
}

bool tracee_event_message(pid_t tid, unsigned long *message)
{
    return call(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)message) == 0;
}

bool tracee_signal_details(pid_t tid, siginfo_t *details)
{
    return call(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)details) == 0;
}

bool tracee_syscall_details(pid_t tid, struct __ptrace_syscall_info *details)
{
    return call(PTRACE_GET_SYSCALL_INFO, tid, sizeof *details, (uintptr_t)details) > 0;
}

bool tracee_has_signal_due(pid_t tid)
{
    siginfo_t waiting[32] = {0};
    struct __ptrace_peeksiginfo_args range = {.nr = COUNT_OF(waiting)};
    uint64_t blocked = 0;
    long count = call(PTRACE_PEEKSIGINFO, tid, (uintptr_t)&range, (uintptr_t)waiting);
    if (count <= 0 || call(PTRACE_GETSIGMASK, tid, sizeof blocked, (uintptr_t)&blocked) != 0)
        return false;
    for (long i = 0; i < count; i++)
        if (!(blocked >> (waiting[i].si_signo - 1) & 1))
            return true;
    return false;
}

bool tracee_get_registers(pid_t tid, machine_registers *registers)
{
    struct iovec place = {registers, sizeof *registers};
    return call(PTRACE_GETREGSET, tid, NT_PRSTATUS, (uintptr_t)&place) == 0;
}

bool tracee_set_registers(pid_t tid, const machine_registers *registers)
{
    struct iovec place = {(void *)registers, sizeof *registers};
    return call(PTRACE_SETREGSET, tid, NT_PRSTATUS, (uintptr_t)&place) == 0;
}

#if defined(__x86_64__)
#define PC(registers) (registers)->rip
#define STACK_POINTER(registers) (registers)->rsp
#define GENERAL_REGISTER_MASK UINT64_C(0xff01ff)
#elif defined(__aarch64__)
#define PC(registers) (registers)->pc
#define STACK_POINTER(registers) (registers)->sp
#define GENERAL_REGISTER_MASK UINT64_C(0x1ffffffff)
#else
#define PC(registers) (registers)->nip
#define STACK_POINTER(registers) (registers)->gpr[1]
#define GENERAL_REGISTER_MASK UINT64_C(0x1ffffffff)
#endif

uint64_t tracee_pc(const machine_registers *registers)
{
    return PC(registers);
}

uint64_t tracee_stack_pointer(const machine_registers *registers)
{
    return STACK_POINTER(registers);
}

machine_registers tracee_registers_at(uint64_t stack_pointer, uint64_t pc)
{
    machine_registers registers;
    memset(&registers, 0xff, sizeof registers);
    STACK_POINTER(&registers) = stack_pointer;
    PC(&registers) = pc;
    return registers;
}

uint64_t tracee_general_register_mask(void)
{
    return GENERAL_REGISTER_MASK;
}

size_t tracee_sample_registers(const machine_registers *registers, uint64_t mask,
                               uint64_t sampled[MOST_SAMPLED_REGISTERS])
{
#ifdef __x86_64__
    const machine_registers *r = registers;
    const uint64_t all[] = {r->rax, r->rbx,    r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
                            r->rip, r->eflags, r->cs,  r->ss,  r->ds,  r->es,  r->fs,  r->gs,
                            r->r8,  r->r9,     r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
#else
    uint64_t all[MOST_SAMPLED_REGISTERS];
    memcpy(all, registers, sizeof all);
#endif
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (mask >> i & 1)
            sampled[count++] = all[i];
    return count;
}

size_t tracee_read_some(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec ours = {bytes, size};
    struct iovec theirs = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

/* Whole aligned words, so that no page beyond the range is touched. */
static bool transfer(pid_t tid, uint64_t address, uint8_t *bytes, size_t size, bool writing)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t word = 0;
        size_t skipped = (address + done) % sizeof word;
        uint64_t start = address + done - skipped;
        part = MINIMUM(sizeof word - skipped, size - done);
        if (call(PTRACE_PEEKDATA, tid, start, (uintptr_t)&word) != 0)
            return false;
        if (!writing) {
            memcpy(bytes + done, (uint8_t *)&word + skipped, part);
            continue;
        }
        memcpy((uint8_t *)&word + skipped, bytes + done, part);
        if (call(PTRACE_POKEDATA, tid, start, word) != 0)
            return false;
    }
    return true;
}

bool tracee_peek(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    return transfer(tid, address, bytes, size, false);
}

bool tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    return transfer(tid, address, (uint8_t *)bytes, size, true);
}

void tracee_replace_failure(pid_t tid, int errnum, int replacement)
{
#ifdef __x86_64__
    /* Unlike a register set, these words have the same place for a 32-bit tracee. */
    long number = -1;
    long result = 0;
    call(PTRACE_PEEKUSER, tid, offsetof(machine_registers, orig_rax), (uintptr_t)&number);
    call(PTRACE_PEEKUSER, tid, offsetof(machine_registers, rax), (uintptr_t)&result);
    if (number >= 0 && result == -errnum)
        call(PTRACE_POKEUSER, tid, offsetof(machine_registers, rax), (uintptr_t)-replacement);
#else
    (void)tid, (void)errnum, (void)replacement;
#endif
}

#ifdef __aarch64__
bool tracee_set_debug_registers(pid_t tid, bool for_code, const struct debug_register *registers,
                                size_t count)
{
    enum {
        ENABLED_IN_USER_MODE = 5,
        ACCESS_SHIFT = 3,
        BYTES_SHIFT = 5
    };
    struct {
        uint64_t information;
        struct {
            uint64_t address;
            uint64_t control;
        } slots[MOST_DEBUG_REGISTERS];
    } state = {0};
    size_t size = sizeof state.information + count * sizeof *state.slots;
    int set = for_code ? NT_ARM_HW_BREAK : NT_ARM_HW_WATCH;
    for (size_t i = 0; i < count; i++) {
        uint64_t skipped = for_code ? 0 : registers[i].address % 8;
        uint64_t bytes = ((UINT64_C(1) << registers[i].length) - 1) << skipped;
        state.slots[i].address = registers[i].address - skipped;
        if (bytes)
            state.slots[i].control =
                bytes << BYTES_SHIFT | registers[i].access << ACCESS_SHIFT | ENABLED_IN_USER_MODE;
    }
    return call(PTRACE_SETREGSET, tid, (uintptr_t)set,
                (uintptr_t) & (struct iovec){&state, size}) == 0;
}
#endif
