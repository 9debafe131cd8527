#include "guard/machine.h"

#ifdef __aarch64__

#include "kernel/tracee_state.h"
#include <asm/ptrace.h>
#include <elf.h>
#include <sys/auxv.h>

enum {
    CALL_NUMBER_REGISTER = 8,
    BRANCH_TYPE_BITS = 0xc00,
    LARGEST_VECTOR_STATE = 16 * 1024
};

const struct machine_code machine_call_instruction = {"\x01\x00\x00\xd4", 4};
const struct machine_code machine_breakpoint = {"\x00\x00\x20\xd4", 4};

void machine_set_pc(machine_registers *registers, uint64_t pc)
{
    registers->pc = pc;
}

void machine_set_arguments(machine_registers *registers,
                           const uint64_t arguments[CALL_ARGUMENT_COUNT])
{
    memcpy(registers->regs, arguments, CALL_ARGUMENT_COUNT * sizeof *arguments);
}

void machine_prepare_call(machine_registers *registers, uint64_t pc, long number,
                          const uint64_t arguments[CALL_ARGUMENT_COUNT])
{
    machine_set_arguments(registers, arguments);
    registers->regs[CALL_NUMBER_REGISTER] = (uint64_t)number;
    registers->pc = pc;
    registers->pstate &= ~(uint64_t)BRANCH_TYPE_BITS;
}

int64_t machine_call_result(const machine_registers *registers)
{
    return (int64_t)registers->regs[0];
}

void machine_set_call_result(machine_registers *registers, int64_t result)
{
    registers->regs[0] = (uint64_t)result;
}

bool machine_leave_call(pid_t tid, const machine_registers *registers)
{
    return tracee_set_registers(tid, registers) &&
           tracee_set_register_set(tid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
}

/* This kernel prepares the restart before it stops for a signal. */
bool machine_awaits_restart(__attribute__((unused)) const machine_registers *registers)
{
    return false;
}

void machine_save_vectors(pid_t tid, struct buffer *saved)
{
    saved->size = 0;
    if ((getauxval(AT_HWCAP) & HWCAP_SVE) && buffer_reserve(saved, LARGEST_VECTOR_STATE))
        saved->size = tracee_get_register_set(tid, NT_ARM_SVE, saved->bytes, LARGEST_VECTOR_STATE);
    struct user_sve_header header = {0};
    if (saved->size >= sizeof header)
        memcpy(&header, saved->bytes, sizeof header);
    saved->size = header.flags & SVE_PT_REGS_SVE ? MINIMUM(saved->size, header.size) : 0;
}

void machine_restore_vectors(pid_t tid, const struct buffer *saved)
{
    if (saved->size)
        tracee_set_register_set(tid, NT_ARM_SVE, saved->bytes, saved->size);
}

#endif
