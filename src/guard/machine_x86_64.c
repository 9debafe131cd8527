#include "guard/machine.h"

#ifdef __x86_64__

const struct machine_code machine_call_instruction = {"\x0f\x05", 2};
const struct machine_code machine_breakpoint = {"\xcc", 1};

void machine_set_pc(machine_registers *registers, uint64_t pc)
{
    registers->rip = pc;
}

void machine_set_arguments(machine_registers *registers,
                           const uint64_t arguments[CALL_ARGUMENT_COUNT])
{
    registers->rdi = arguments[0];
    registers->rsi = arguments[1];
    registers->rdx = arguments[2];
    registers->r10 = arguments[3];
    registers->r8 = arguments[4];
    registers->r9 = arguments[5];
}

void machine_prepare_call(machine_registers *registers, uint64_t pc, long number,
                          const uint64_t arguments[CALL_ARGUMENT_COUNT])
{
    machine_set_arguments(registers, arguments);
    registers->rax = (uint64_t)number;
    registers->orig_rax = UINT64_MAX;
    registers->rip = pc;
}

int64_t machine_call_result(const machine_registers *registers)
{
    return (int64_t)registers->rax;
}

void machine_set_call_result(machine_registers *registers, int64_t result)
{
    registers->rax = (uint64_t)result;
}

bool machine_leave_call(pid_t tid, const machine_registers *registers)
{
    machine_registers outside = *registers;
    outside.orig_rax = UINT64_MAX;
    return tracee_set_registers(tid, &outside);
}

bool machine_awaits_restart(const machine_registers *registers)
{
    return (int64_t)registers->orig_rax >= 0 && is_restart_result((int64_t)registers->rax);
}

/* System calls keep them here. */
void machine_save_vectors(__attribute__((unused)) pid_t tid,
                          __attribute__((unused)) struct buffer *saved)
{
}

void machine_restore_vectors(__attribute__((unused)) pid_t tid,
                             __attribute__((unused)) const struct buffer *saved)
{
}

#endif
