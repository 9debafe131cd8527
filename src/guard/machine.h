/* What differs between processors. */
#pragma once

#include "base/buffer.h"
#include "kernel/tracee.h"

enum {
    CALL_ARGUMENT_COUNT = 6,
    MOST_ACCESSES = 2,
    MOST_STOPS = 4
};

struct machine_code {
    const char *bytes;
    size_t size;
};

extern const struct machine_code machine_call_instruction;
extern const struct machine_code machine_breakpoint;

void machine_set_pc(machine_registers *registers, uint64_t pc);
void machine_set_arguments(machine_registers *registers,
                           const uint64_t arguments[CALL_ARGUMENT_COUNT]);

/* Makes the registers call from `pc`. */
void machine_prepare_call(machine_registers *registers, uint64_t pc, long number,
                          const uint64_t arguments[CALL_ARGUMENT_COUNT]);
int64_t machine_call_result(const machine_registers *registers);
void machine_set_call_result(machine_registers *registers, int64_t result);

/* Sets the registers so that the kernel sees no call to run or restart. */
bool machine_leave_call(pid_t tid, const machine_registers *registers);

/* Whether the kernel has yet to restart an interrupted call when the thread handles signals. */
bool machine_awaits_restart(const machine_registers *registers);

/* A system call may clear vector registers, which the code at a fault does not expect. */
void machine_save_vectors(pid_t tid, struct buffer *saved);
void machine_restore_vectors(pid_t tid, const struct buffer *saved);

/* The kernel's own errors for a call that it will restart. */
enum {
    FIRST_RESTART_ERROR = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_WITH_BLOCK = 516
};

static inline bool is_restart_result(int64_t result)
{
    return result <= -FIRST_RESTART_ERROR && result >= -RESTART_WITH_BLOCK;
}

struct access {
    uint64_t address, size;
    bool reads, writes;
};

/* What the instruction at a fault does to memory. */
struct instruction {
    struct access accesses[MOST_ACCESSES];
    bool is_unknown; /* so that the one access is only the faulting byte */
    /* If it cannot be single-stepped, it runs from `start` until one of `stops`. */
    uint64_t start;
    uint64_t stops[MOST_STOPS];
    size_t stop_count;
    unsigned status_register; /* of an exclusive store */
    unsigned stride;          /* of a repeated string instruction */
};

struct decoder;

MUST_USE struct pevkit_error *decoder_create(struct decoder **decoder);
void decoder_destroy(struct decoder *decoder);

void decoder_decode(struct decoder *decoder, pid_t tid, const machine_registers *registers,
                    uint64_t fault_address, struct instruction *instruction);

/*
 * Carries out the instruction last decoded, on the registers and on a copy of the bytes of its one
 * access. False, with nothing changed, for all but the commonest.
 */
enum {
    LONGEST_EMULATED_ACCESS = 16
};
bool decoder_emulate(struct decoder *decoder, pid_t tid, machine_registers *registers,
                     uint8_t bytes[LONGEST_EMULATED_ACCESS]);

/* After a run to a stop: moves the PC onto the breakpoint, and cuts the accesses to what was done.
 */
void decoder_finish_run(const machine_registers *before, machine_registers *after,
                        bool is_at_breakpoint, struct instruction *instruction);
