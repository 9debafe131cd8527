/* Doing an access in the thread's stead takes one stop. Letting it do so itself takes six. */
#include "guard/machine.h"

#ifdef __x86_64__

#include "base/text.h"
#include "guard/x86_64.h"
#include "kernel/tracee_state.h"
#include <elf.h>

enum flag {
    FLAG_CARRY = 1 << 0,
    FLAG_PARITY = 1 << 2,
    FLAG_HALF_CARRY = 1 << 4,
    FLAG_ZERO = 1 << 6,
    FLAG_SIGN = 1 << 7,
    FLAG_TRAP = 1 << 8,
    FLAG_OVERFLOW = 1 << 11,
    FLAG_RESUME = 1 << 16,
    ARITHMETIC_FLAGS =
        FLAG_CARRY | FLAG_PARITY | FLAG_HALF_CARRY | FLAG_ZERO | FLAG_SIGN | FLAG_OVERFLOW
};

struct machine {
    machine_registers *registers;
    uint8_t *memory;
};

static bool is_general(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? x86_register_part(operand->reg).size > 0
                                       : operand->size <= sizeof(uint64_t);
}

static uint64_t get(struct machine machine, const cs_x86_op *operand)
{
    uint64_t value = operand->type == X86_OP_IMM ? (uint64_t)operand->imm : 0;
    if (operand->type == X86_OP_MEM)
        memcpy(&value, machine.memory, operand->size);
    return operand->type == X86_OP_REG ? x86_register_value(machine.registers, operand->reg)
                                       : value;
}

/* Writing the low half of a register clears the high half. */
static void set(struct machine machine, const cs_x86_op *operand, uint64_t value)
{
    if (operand->type == X86_OP_MEM) {
        memcpy(machine.memory, &value, operand->size);
        return;
    }
    struct register_part part = x86_register_part(operand->reg);
    value = part.size == 4 ? (uint32_t)value : value;
    memcpy((char *)machine.registers + part.offset, &value, part.size == 4 ? 8 : part.size);
}

/* The operands are moved to the top of a word, so that one rule serves every size. */
static uint64_t calculate(const char *name, uint64_t left, uint64_t right, unsigned size,
                          machine_registers *registers)
{
    unsigned shift = 64 - 8 * size;
    uint64_t a = left << shift;
    uint64_t b = right << shift;
    bool adds = x86_is_among(name, " add inc ");
    bool subtracts = x86_is_among(name, " sub cmp dec ");
    uint64_t top = adds                      ? a + b
                   : subtracts               ? a - b
                   : text_equal(name, "or")  ? a | b
                   : text_equal(name, "xor") ? a ^ b
                                             : a & b;
    uint64_t result = top >> shift;
    uint64_t flags = (top ? 0 : FLAG_ZERO) | (top >> 63 ? FLAG_SIGN : 0) |
                     (__builtin_parity(result & 0xff) ? 0 : FLAG_PARITY);
    if (adds || subtracts)
        flags |= ((adds ? top < a : a < b) ? FLAG_CARRY : 0) |
                 (((adds ? ~(a ^ b) : a ^ b) & (a ^ top)) >> 63 ? FLAG_OVERFLOW : 0) |
                 ((left ^ right ^ result) & FLAG_HALF_CARRY);
    uint64_t changed = ARITHMETIC_FLAGS - (x86_is_among(name, " inc dec ") ? FLAG_CARRY : 0);
    registers->eflags = (registers->eflags & ~changed) | (flags & changed);
    return result;
}

static bool emulate_general(const char *name, const cs_x86 *details, struct machine machine)
{
    const cs_x86_op *target = &details->operands[0];
    const cs_x86_op *source = details->op_count == 2 ? &details->operands[1] : NULL;
    if (!is_general(target) || (source && !is_general(source)))
        return false;
    uint64_t value = source ? get(machine, source) : 1;
    if (source && x86_is_among(name, " movsx movsxd ")) {
        unsigned shift = 64 - 8U * source->size;
        value = (uint64_t)((int64_t)(value << shift) >> shift);
    } else if (x86_is_among(name, " add sub and or xor cmp test inc dec ")) {
        value = calculate(name, get(machine, target), value, target->size, machine.registers);
    } else if (!x86_is_among(name, " mov movzx ")) {
        return false;
    }
    if (!x86_is_among(name, " cmp test "))
        set(machine, target, value);
    return true;
}

static bool emulate_vector_store(const char *name, const cs_x86 *details, pid_t tid,
                                 uint8_t *memory)
{
    const cs_x86_op *source = &details->operands[1];
    struct user_fpregs_struct vectors;
    if (details->op_count != 2 || source->type != X86_OP_REG || source->reg < X86_REG_XMM0 ||
        source->reg > X86_REG_XMM15 ||
        !x86_is_among(name + (name[0] == 'v'),
                      " movaps movapd movups movupd movdqa movdqu movd movq movss movsd ") ||
        details->opcode[0] == 0x62 ||
        !tracee_get_register_set(tid, NT_PRFPREG, &vectors, sizeof vectors))
        return false;
    memcpy(memory, &vectors.xmm_space[4 * (source->reg - X86_REG_XMM0)], LONGEST_EMULATED_ACCESS);
    return true;
}

bool decoder_emulate(struct decoder *decoder, pid_t tid, machine_registers *registers,
                     uint8_t bytes[LONGEST_EMULATED_ACCESS])
{
    const cs_insn *decoded = decoder->decoded;
    if (!decoded || (registers->eflags & FLAG_TRAP))
        return false;
    const char *name = x86_mnemonic(decoded);
    if (!emulate_general(name, &decoded->detail->x86, (struct machine){registers, bytes}) &&
        !emulate_vector_store(name, &decoded->detail->x86, tid, bytes))
        return false;
    registers->rip += decoded->size;
    registers->eflags &= ~(uint64_t)FLAG_RESUME;
    return true;
}

#endif
