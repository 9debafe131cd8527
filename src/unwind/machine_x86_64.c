#include "unwind/x86_64.h"

#include <elf.h>

/* clang-format off */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, REGISTERS };

static const uint8_t sampled_registers[] = {
    RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, SAMPLED_PC,
    /* The flags and six segment registers. */
    SAMPLED_UNUSED, SAMPLED_UNUSED, SAMPLED_UNUSED, SAMPLED_UNUSED, SAMPLED_UNUSED,
    SAMPLED_UNUSED, SAMPLED_UNUSED,
    R8, R9, R10, R11, R12, R13, R14, R15,
};
/* clang-format on */

#define CODE_IS(code, distance, literal) code_is((code), (distance), (literal), sizeof(literal) - 1)

static bool code_is(struct code code, int64_t distance, const char *bytes, size_t size)
{
    struct cursor cursor = code_cursor(code, distance);
    const void *found = cursor_take(&cursor, size);
    return found && memcmp(found, bytes, size) == 0;
}

static bool follows_call(struct code code)
{
    if (CODE_IS(code, -5, "\xe8"))
        return true;
    for (unsigned length = 2; length <= 7; length++) {
        struct cursor cursor = code_cursor(code, -(int64_t)length);
        size_t end = cursor.remaining - length;
        if (cursor_u8(&cursor) == 0xff && x86_64_read_operand(&cursor, 0).reg == 2 &&
            cursor.remaining == end)
            return true;
    }
    return false;
}

static bool passes_callback_result(struct code code)
{
    return !CODE_IS(code, -5, "\xe8") &&
           (CODE_IS(code, 0, "\x89\xc7\xe8") || CODE_IS(code, 0, "\x48\x89\xc7\xe8"));
}

/* mov $SYS_rt_sigreturn, %rax; syscall: at either instruction, or in the call. */
static bool is_signal_return(struct code code, bool is_return_address)
{
    static const char trampoline[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
    return CODE_IS(code, 0, trampoline) ||
           (!is_return_address && (CODE_IS(code, -7, trampoline) || CODE_IS(code, -9, trampoline)));
}

/* The stack pointer points at a ucontext_t. */
static void describe_signal_frame(struct frame_rule *rule)
{
    static const uint8_t saved[] = {R8,  R9,  R10, R11, R12, R13, R14, R15,
                                    RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP};
    int32_t offset = 40;
    for (size_t i = 0; i < COUNT_OF(saved); i++, offset += WORD_SIZE)
        rule->registers[saved[i]] = recipe_of(RECIPE_LOAD, RSP, offset);
    rule->return_address = recipe_of(RECIPE_LOAD, RSP, offset);
    rule->cfa = rule->registers[RSP];
    rule->kind = RULE_SIGNAL;
    rule->is_entered = true;
}

/* glibc's clone and clone3 have no CFI in: syscall; test %rax, %rax; jl; jz; ret. */
static bool is_after_clone(struct code code)
{
    static const int8_t instruction_starts[] = {0, 2, 5, 7, 9};
    for (size_t i = 0; i < COUNT_OF(instruction_starts); i++) {
        int64_t start = -instruction_starts[i];
        if (CODE_IS(code, start, "\x0f\x05\x48\x85\xc0\x7c") &&
            CODE_IS(code, start + 7, "\x74\x01\xc3"))
            return true;
    }
    return false;
}

/* Where the first function of a thread or coroutine returns to, though no CFI says so. */
static bool is_first_return(struct code code)
{
    /* makecontext: mov %rbx, %rsp; mov (%rsp), %rdi */
    return CODE_IS(code, 0, "\x48\x89\xdc\x48\x8b\x3c\x24") ||
           /* musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
           CODE_IS(code, -6, "\x31\xed\x5f\x41\xff\xd1") ||
           /* Go's goexit: int3; nop; call; nop */
           (CODE_IS(code, -2, "\xcc\x90\xe8") && CODE_IS(code, 5, "\x90\xcc"));
}

/* glibc sets the thread's cleanup buffer, mov %rax, %fs:0x300, only just before those calls. */
static bool starts_thread(struct code code)
{
    /* A thread's is call *0x6NN(%reg), through its descriptor, and may be placed out of line. */
    bool is_through_descriptor = CODE_IS(code, -6, "\xff") && CODE_IS(code, -3, "\x06\0\0");
    int64_t searched_bytes = is_through_descriptor ? 1024 : 128;
    if (CODE_IS(code, -5, "\xe8"))
        return false;
    for (int64_t start = -1; start >= -searched_bytes; start--)
        if (CODE_IS(code, start, "\x64\x48\x89\x04\x25\x00\x03\x00\x00"))
            return true;
    return false;
}

static bool recognize(struct code code, bool is_return_address, struct frame_rule *rule)
{
    if (is_signal_return(code, is_return_address)) {
        describe_signal_frame(rule);
    } else if (!is_return_address && is_after_clone(code)) {
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa = recipe_of(RECIPE_SUM, RSP, WORD_SIZE);
        rule->return_address = recipe_of(RECIPE_LOAD, BASE_CFA, -WORD_SIZE);
    } else if (is_return_address && is_first_return(code)) {
        rule->kind = RULE_ROOT;
        rule->is_entered = true;
    }
    return rule->kind != RULE_NONE;
}

const struct machine machine_x86_64 = {
    .elf_machine = EM_X86_64,
    .register_count = REGISTERS,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = NO_LINK_REGISTER,
    .result_register = RAX,
    .sampled_registers = sampled_registers,
    .sampled_register_count = COUNT_OF(sampled_registers),
    .follows_call = follows_call,
    .passes_callback_result = passes_callback_result,
    .recognize = recognize,
    .simulate = x86_64_simulate,
    .starts_thread = starts_thread,
};
