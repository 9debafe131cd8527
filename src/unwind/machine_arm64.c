#include "unwind/machine.h"

#include <elf.h>

enum {
    X0 = 0,
    FP = 29,
    LR = 30,
    SP = 31,
    INSTRUCTION_SIZE = 4
};

static const uint8_t sampled_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                            22, 23, 24, 25, 26, 27, 28, FP, LR, SP, SAMPLED_PC};

static const uint32_t system_call = 0xd4000001; /* svc #0 */

/* `index` counts instructions from the place. Outside the file it gives 0, which is undefined. */
static uint32_t instruction_at(struct code code, int64_t index)
{
    struct cursor cursor = code_cursor(code, index * INSTRUCTION_SIZE);
    return cursor_u32(&cursor);
}

/* bl, blr, or blr with authentication. */
static bool is_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

static bool follows_call(struct code code)
{
    return code.offset % INSTRUCTION_SIZE == 0 && is_call(instruction_at(code, -1));
}

/* mov x8, #SYS_rt_sigreturn; svc #0: at either instruction, or in the call. */
static bool is_signal_return(struct code code, bool is_return_address)
{
    for (int64_t start = is_return_address ? 0 : -2; start <= 0; start++)
        if (instruction_at(code, start) == 0xd2801168 &&
            instruction_at(code, start + 1) == system_call)
            return true;
    return false;
}

/* The stack pointer points at a siginfo_t and a ucontext_t. */
static void describe_signal_frame(struct frame_rule *rule)
{
    int32_t offset = 312;
    for (unsigned number = 0; number <= SP; number++, offset += WORD_SIZE)
        rule->registers[number] = recipe_of(RECIPE_LOAD, SP, offset);
    rule->return_address = recipe_of(RECIPE_LOAD, SP, offset);
    rule->cfa = rule->registers[SP];
    rule->kind = RULE_SIGNAL;
    rule->is_entered = true;
}

/* In glibc's clone and clone3 the new thread runs svc #0; cmp x0, #0; b.eq under its parent's CFI.
 */
static bool is_after_clone(struct code code)
{
    for (int64_t start = -2; start < 0; start++) {
        uint32_t number = instruction_at(code, start - 1);
        if ((number == 0xd2801b88 || number == 0xd2803668) &&
            instruction_at(code, start) == system_call &&
            instruction_at(code, start + 1) == 0xf100001f &&
            (instruction_at(code, start + 2) & 0xff00001f) == 0x54000000)
            return true;
    }
    return false;
}

static bool recognize(struct code code, bool is_return_address, struct frame_rule *rule)
{
    if (is_signal_return(code, is_return_address)) {
        describe_signal_frame(rule);
    } else if (!is_return_address && is_after_clone(code)) {
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa = recipe_of(RECIPE_SUM, SP, 0);
        rule->return_address = recipe_of(RECIPE_SUM, LR, 0);
    }
    return rule->kind != RULE_NONE;
}

const struct machine machine_arm64 = {
    .elf_machine = EM_AARCH64,
    .register_count = SP + 1,
    .stack_pointer = SP,
    .frame_pointer = FP,
    .link_register = LR,
    .result_register = X0,
    .sampled_registers = sampled_registers,
    .sampled_register_count = COUNT_OF(sampled_registers),
    .signs_return_addresses = true,
    .follows_call = follows_call,
    .recognize = recognize,
};
