/*
 * ptrace(2), a call at a time. Only the thread that seized a tracee may use these on it. Each
 * returns false with errno set; ESRCH means that the tracee was killed, and its exit will follow.
 */
#pragma once

#include "base/attributes.h"
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum tracee_stop_kind {
    TRACEE_ENDED,       /* it exited or was killed, and has been collected */
    TRACEE_SIGNAL,      /* `signal` is about to be delivered */
    TRACEE_GROUP_STOP,  /* job control has stopped it */
    TRACEE_INTERRUPTED, /* by tracee_interrupt(), at a new thread's start, or after SIGCONT */
    TRACEE_SYSCALL,     /* at an entry, an exit or a seccomp filter's request */
    TRACEE_CLONED,      /* tracee_event_message() is the new thread or process */
    TRACEE_EXEC,        /* tracee_event_message() is the id that it had before */
    TRACEE_EXITING,
};

struct tracee_stop {
    enum tracee_stop_kind kind;
    int signal;
};

struct tracee_stop tracee_classify(int wait_status);

enum tracee_pace {
    TRACEE_RUN = PTRACE_CONT,
    TRACEE_RUN_TO_SYSCALL = PTRACE_SYSCALL,
    TRACEE_STEP = PTRACE_SINGLESTEP,
    TRACEE_STAY_STOPPED = PTRACE_LISTEN, /* in a group stop, until SIGCONT */
    TRACEE_DETACH = PTRACE_DETACH,
};

/* These two work on a running thread. `options` are PTRACE_O_*. */
MUST_USE bool tracee_seize(pid_t tid, unsigned options);
bool tracee_interrupt(pid_t tid);

bool tracee_resume(pid_t tid, enum tracee_pace pace, int signal);
bool tracee_set_options(pid_t tid, unsigned options);
MUST_USE bool tracee_event_message(pid_t tid, unsigned long *message);
MUST_USE bool tracee_signal_details(pid_t tid, siginfo_t *details);
MUST_USE bool tracee_syscall_details(pid_t tid, struct __ptrace_syscall_info *details);

/* Whether a signal of the thread's own waits, and would be delivered as soon as it ran. */
bool tracee_has_signal_due(pid_t tid);

#ifdef __powerpc64__
typedef struct pt_regs machine_registers;
#else
typedef struct user_regs_struct machine_registers;
#endif

MUST_USE bool tracee_get_registers(pid_t tid, machine_registers *registers);
MUST_USE bool tracee_set_registers(pid_t tid, const machine_registers *registers);
uint64_t tracee_pc(const machine_registers *registers);
uint64_t tracee_stack_pointer(const machine_registers *registers);

/* The other registers hold an odd value that no frame can be found from. */
machine_registers tracee_registers_at(uint64_t stack_pointer, uint64_t pc);

enum {
    MOST_SAMPLED_REGISTERS = 33
};

/* The sample_regs_user bits of the general registers and the PC. */
uint64_t tracee_general_register_mask(void);

/* Lays out those that `mask` names as a sample would have them, and returns how many. */
size_t tracee_sample_registers(const machine_registers *registers, uint64_t mask,
                               uint64_t sampled[MOST_SAMPLED_REGISTERS]);

/* Reads up to the first page that the process itself could not read, and returns the size. */
size_t tracee_read_some(pid_t tid, uint64_t address, void *bytes, size_t size);

/* These take a call for each word, and ignore the pages' protection. */
MUST_USE bool tracee_peek(pid_t tid, uint64_t address, void *bytes, size_t size);
MUST_USE bool tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* The kernel's own failures for a call that a signal cut short, by when it is made again. */
enum {
    TRACEE_RESTART_IF_ASKED = 512, /* without a handler, or with SA_RESTART */
    TRACEE_RESTART_ALWAYS = 513,
    TRACEE_RESTART_UNLESS_HANDLED = 514
};

/* Changes how the call that a stopped thread has just left failed. Only x86-64 allows it this late.
 */
void tracee_replace_failure(pid_t tid, int errnum, int replacement);

#ifdef __aarch64__
enum {
    MOST_DEBUG_REGISTERS = 16
};

/* A length of 0 turns it off. The bytes lie within one aligned word. */
struct debug_register {
    uint64_t address;
    uint64_t length;
    unsigned access; /* 1 for loads and 2 for stores; 0 for code */
};

/* Sets the first `count` breakpoints or watchpoints. The thread keeps them, even when off. */
bool tracee_set_debug_registers(pid_t tid, bool for_code, const struct debug_register *registers,
                                size_t count);
#endif
