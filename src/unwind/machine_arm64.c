#include "unwind/trace.h"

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
static const uint32_t branch_to_x16 = 0xd61f0200;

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

static bool passes_callback_result(struct code code)
{
    return instruction_at(code, -1) >> 24 == 0xd6 && instruction_at(code, 0) >> 26 == 0x25;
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

/* The CFI of glibc's _dl_runtime_resolve leaves out the two words that the PLT has pushed. */
static bool is_lazy_binder(struct code code)
{
    enum {
        LENGTH = 28
    };
    const uint32_t first = 0xa9b327e8; /* stp x8, x9, [sp, #-208]! */
    for (int64_t start = -LENGTH; start <= 1; start++)
        if (instruction_at(code, start) == first)
            return instruction_at(code, start + LENGTH) == branch_to_x16;
    return false;
}

/* Where a function given to makecontext returns: [nop or bti]; mov x0, x19; cbnz x0; b */
static bool is_context_return(struct code code)
{
    int64_t start = (instruction_at(code, 0) & 0xfffff01f) == 0xd503201f;
    return !follows_call(code) && instruction_at(code, start) == 0xaa1303e0 &&
           (instruction_at(code, start + 1) & 0xff00001f) == 0xb5000000 &&
           instruction_at(code, start + 2) >> 26 == 5;
}

static bool recognize(struct code code, bool is_return_address, struct frame_rule *rule)
{
    if (is_signal_return(code, is_return_address)) {
        describe_signal_frame(rule);
    } else if (!is_return_address && is_after_clone(code)) {
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa = recipe_of(RECIPE_SUM, SP, 0);
        rule->return_address = recipe_of(RECIPE_SUM, LR, 0);
    } else if (is_return_address && instruction_at(code, -1) == 0xaa0003e0 &&
               is_call(instruction_at(code, 0))) {
        /* Go's goexit: mov x0, x0; bl */
        rule->kind = RULE_ROOT;
    } else if (is_return_address && is_context_return(code)) {
        rule->kind = RULE_ROOT;
        rule->is_entered = true;
    } else if (is_lazy_binder(code)) {
        trace_describe(&machine_arm64, code, is_return_address, rule);
    }
    return rule->kind != RULE_NONE;
}

static int32_t signed_field(uint32_t instruction, unsigned lowest_bit, unsigned width)
{
    return (int32_t)(instruction << (32 - lowest_bit - width)) >> (32 - width);
}

/* Number 31 is the stack pointer in an address, and zero as data. */
static enum traced_register traced(uint32_t field, bool is_address)
{
    switch (field & 31) {
    case SP:
        return is_address ? TRACED_STACK : TRACED_OTHER;
    case FP:
        return TRACED_FRAME;
    case LR:
        return TRACED_LINK;
    default:
        return TRACED_OTHER;
    }
}

/* A load or store of one register or a pair. `mode` is 1 to move the base after it, 3 before. */
static void transfer(struct trace *trace, uint32_t instruction, int count, int32_t offset,
                     uint32_t mode)
{
    enum traced_register base = traced(instruction >> 5, true);
    bool is_general = instruction >> 30 == (count == 2 ? 2 : 3) && !(instruction >> 26 & 1);
    for (int i = 0; i < count && is_general; i++) {
        enum traced_register data = traced(instruction >> (10 * i), false);
        int32_t place = (mode == 1 ? 0 : offset) + i * WORD_SIZE;
        if (instruction >> 22 & 1)
            trace_load(trace, data, base, place);
        else if (data != TRACED_OTHER)
            trace_store(trace, data, base, place);
    }
    if (mode & 1)
        trace_set(trace, base, base, offset);
}

static void execute(struct trace *trace, uint32_t instruction)
{
    if ((instruction & 0xbf800000) == 0x91000000) { /* add or subtract an immediate */
        int32_t amount = (int32_t)(instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
        trace_set(trace, traced(instruction, true), traced(instruction >> 5, true),
                  instruction >> 30 & 1 ? -amount : amount);
    } else if ((instruction & 0x3a000000) == 0x28000000) { /* ldp, stp */
        int32_t size = 4 << (instruction >> 26 & 1 ? instruction >> 30 : instruction >> 31);
        transfer(trace, instruction, 2, signed_field(instruction, 15, 7) * size,
                 instruction >> 23 & 3);
    } else if ((instruction & 0x3b200000) == 0x38000000) { /* ldr, str: unscaled or indexed */
        transfer(trace, instruction, 1, signed_field(instruction, 12, 9), instruction >> 10 & 3);
    } else if ((instruction & 0xff800000) == 0xf9000000) { /* ldr, str: scaled */
        transfer(trace, instruction, 1, (int32_t)(instruction >> 10 & 0xfff) * WORD_SIZE, 0);
    } else if ((instruction & 0xbfe0001f) == 0x8b20001f ||
               (instruction & 0xff80001f) == 0x9200001f) {
        /* The stack pointer moves by a register, or is aligned. */
        trace_set(trace, TRACED_STACK, TRACED_OTHER, 0);
    } else if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        trace_set(trace, traced(instruction, false), traced(instruction >> 16, false), 0);
    }
}

/* br x17 is a PLT's tail call. Its first entry has pushed x16 and the link register for ld.so. */
static enum flow jump_indirectly(struct trace *trace, uint32_t instruction)
{
    if ((instruction & 0xfffff3ff) == 0xd65f03ff || instruction == 0xd65f03c0)
        return FLOW_RETURN;
    /* ld.so's jump to the function that it has bound follows ldp x17, x30, [sp], #16. */
    if (instruction == branch_to_x16 && instruction_at(trace->code, -1) == 0xa8c17bf1)
        return FLOW_RETURN;
    if (instruction != 0xd61f0220)
        return FLOW_UNKNOWN;
    if (instruction_at(trace->code, -4) == 0xa9bf7bf0)
        trace_set(trace, TRACED_STACK, TRACED_STACK, 2 * WORD_SIZE);
    return FLOW_RETURN;
}

static struct instruction simulate(struct trace *trace)
{
    uint32_t bits = instruction_at(trace->code, 0);
    struct instruction instruction = {FLOW_BRANCH, INSTRUCTION_SIZE, signed_field(bits, 5, 19)};
    if (is_call(bits)) {
        instruction.flow = FLOW_CALL;
    } else if ((bits & 0xfc000000) == 0x14000000) {
        instruction.flow = FLOW_JUMP;
        instruction.target = signed_field(bits, 0, 26);
    } else if ((bits & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        instruction.target = signed_field(bits, 5, 14);
    } else if ((bits & 0xfe000000) == 0xd6000000) {
        instruction.flow = jump_indirectly(trace, bits);
    } else if (bits >> 16 == 0 || (bits & 0xffe00000) == 0xd4200000) { /* udf, brk */
        instruction.flow = FLOW_UNKNOWN;
    } else if (bits >> 24 != 0x54 && (bits & 0x7e000000) != 0x34000000) { /* not b.cond or cbz */
        instruction.flow = FLOW_NEXT;
        execute(trace, bits);
    }
    instruction.target *= INSTRUCTION_SIZE;
    return instruction;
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
    .passes_callback_result = passes_callback_result,
    .recognize = recognize,
    .simulate = simulate,
};
