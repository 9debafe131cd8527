#include "guard/machine.h"

#ifdef __x86_64__

#include "base/cursor.h"
#include "base/text.h"
#include "guard/x86_64.h"
#include "kernel/tracee_state.h"
#include <cpuid.h>
#include <elf.h>

enum {
    LONGEST_INSTRUCTION = 15,
    DIRECTION_FLAG = 1 << 10,
    EVEX_PREFIX = 0x62,
    XSAVE_LEAF = 0xd,
    MASK_REGISTERS_COMPONENT = 5
};

/* In the order of their encoding. */
/* clang-format off */
#define GENERAL(field, ...) {offsetof(machine_registers, field), {__VA_ARGS__}}
#define LETTERED(field, N) \
    GENERAL(field, X86_REG_R##N##X, X86_REG_E##N##X, X86_REG_##N##X, X86_REG_##N##L, X86_REG_##N##H)
#define NAMED(field, N) GENERAL(field, X86_REG_R##N, X86_REG_E##N, X86_REG_##N, X86_REG_##N##L)
#define NUMBERED(n) GENERAL(r##n, X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B)
static const struct {
    size_t offset;
    x86_reg names[5]; /* of 8, 4, 2 and 1 bytes, and of the second byte */
} general_registers[] = {
    LETTERED(rax, A), LETTERED(rcx, C), LETTERED(rdx, D), LETTERED(rbx, B),
    NAMED(rsp, SP), NAMED(rbp, BP), NAMED(rsi, SI), NAMED(rdi, DI),
    NUMBERED(8), NUMBERED(9), NUMBERED(10), NUMBERED(11),
    NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};
/* clang-format on */

struct register_part x86_register_part(unsigned name)
{
    for (size_t i = 0; name != X86_REG_INVALID && i < COUNT_OF(general_registers); i++)
        for (size_t part = 0; part < COUNT_OF(general_registers->names); part++)
            if (general_registers[i].names[part] == name)
                return (struct register_part){general_registers[i].offset + part / 4,
                                              MAXIMUM(8U >> part, 1)};
    return (struct register_part){0};
}

uint64_t x86_register_value(const machine_registers *registers, unsigned name)
{
    struct register_part part = x86_register_part(name);
    uint64_t value = 0;
    memcpy(&value, (const char *)registers + part.offset, part.size);
    return value;
}

bool x86_is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *x86_mnemonic(const cs_insn *instruction)
{
    const char *space = strrchr(instruction->mnemonic, ' ');
    return space ? space + 1 : instruction->mnemonic;
}

struct pevkit_error *decoder_create(struct decoder **decoder)
{
    TRY_ALLOC(*decoder = calloc(1, sizeof **decoder));
    return disassembler_init(&(*decoder)->disassembler, EM_X86_64, true);
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder)
        disassembler_deinit(&decoder->disassembler);
    free(decoder);
}

static uint64_t read_mask_register(pid_t tid, unsigned number)
{
    unsigned size = 0;
    unsigned offset = 0;
    unsigned unused;
    uint64_t state[512] = {0};
    __get_cpuid_count(XSAVE_LEAF, MASK_REGISTERS_COMPONENT, &size, &offset, &unused, &unused);
    size_t got = tracee_get_register_set(tid, NT_X86_XSTATE, state, sizeof state);
    return size && offset + size <= got ? state[offset / sizeof *state + number] : UINT64_MAX;
}

static uint64_t numbered_register(const machine_registers *registers, unsigned number)
{
    return x86_register_value(registers, general_registers[number].names[0]);
}

/* `code` starts at the prefix. A short displacement counts in units of the vector's size. */
static uint64_t evex_address(const uint8_t *code, const machine_registers *registers, uint64_t size,
                             size_t immediate_size)
{
    struct cursor rest = cursor_over(code + 5, LONGEST_INSTRUCTION - 5);
    uint8_t operands = cursor_u8(&rest);
    unsigned mode = operands >> 6;
    unsigned base = operands & 7;
    uint64_t address = 0;
    if (base == 4) {
        uint8_t scaled = cursor_u8(&rest);
        unsigned index = (scaled >> 3 & 7) | (code[1] & 0x40 ? 0 : 8);
        address = index == 4 ? 0 : numbered_register(registers, index) << (scaled >> 6);
        base = scaled & 7;
    } else if (mode == 0 && base == 5) {
        address = registers->rip + 10 + immediate_size;
    }
    bool has_base = mode != 0 || base != 5;
    if (has_base)
        address += numbered_register(registers, base | (code[1] & 0x20 ? 0 : 8));
    if (mode == 1)
        return address + (uint64_t)(int8_t)cursor_u8(&rest) * size;
    return address + (mode == 2 || !has_base ? (uint64_t)(int32_t)cursor_u32(&rest) : 0);
}

/* The element size of the whole-vector moves and comparisons that string functions use; else 0. */
static unsigned evex_element_size(const uint8_t *code)
{
    unsigned is_wide = code[2] >> 7;
    unsigned prefix = code[2] & 3;
    unsigned opcode = (code[1] & 7U) << 8 | code[4];
    if (opcode == 0x16f || opcode == 0x17f)
        return (prefix == 3 ? 1U : 4U) << is_wide;
    if (opcode == 0x110 || opcode == 0x111 || opcode == 0x128 || opcode == 0x129 || opcode == 0x12b)
        return prefix < 2 ? 4U << is_wide : 0;
    if (opcode == 0x174 || opcode == 0x1da || opcode == 0x33e || opcode == 0x33f || opcode == 0x226)
        return opcode > 0x200 ? 1U << is_wide : 1;
    bool has_words = opcode == 0x1e7 || opcode == 0x1ef || opcode == 0x176 || opcode == 0x31e ||
                     opcode == 0x31f || opcode == 0x325 || opcode == 0x23b || opcode == 0x227;
    return has_words ? 4U << is_wide : 0;
}

/* capstone 4 lacks many AVX-512 instructions, and knows nothing of their masks. */
static bool decode_evex(pid_t tid, const uint8_t *code, const machine_registers *registers,
                        struct access *access)
{
    unsigned element_size =
        code[0] == EVEX_PREFIX && !(code[3] & 0x10) ? evex_element_size(code) : 0;
    if (!element_size)
        return false;
    unsigned map = code[1] & 7;
    uint64_t size = 16U << (code[3] >> 5 & 3);
    bool writes = map == 1 && strchr("\x7f\x11\x29\x2b\xe7", code[4]);
    *access = (struct access){evex_address(code, registers, size, map == 3), size, !writes, writes};
    uint64_t mask = code[3] & 7 ? read_mask_register(tid, code[3] & 7) : UINT64_MAX;
    mask &= UINT64_MAX >> (64 - MINIMUM(size / element_size, 64));
    if (mask) {
        access->address += (uint64_t)__builtin_ctzll(mask) * element_size;
        access->size =
            (uint64_t)(64 - __builtin_clzll(mask) - __builtin_ctzll(mask)) * element_size;
    }
    return true;
}

static uint64_t operand_address(const cs_insn *instruction, const x86_op_mem *memory,
                                const machine_registers *registers)
{
    uint64_t base = memory->base == X86_REG_RIP ? registers->rip + instruction->size
                                                : x86_register_value(registers, memory->base);
    uint64_t segment = memory->segment == X86_REG_FS   ? registers->fs_base
                       : memory->segment == X86_REG_GS ? registers->gs_base
                                                       : 0;
    return segment + base + (uint64_t)memory->disp +
           x86_register_value(registers, memory->index) * (uint64_t)memory->scale;
}

static bool only_reads_first_operand(const char *name)
{
    if (name[0] == 'f')
        return !strstr(name, "st") && !strstr(name, "save");
    return x86_is_among(name,
                        " bt call clflush clflushopt clwb cmp cmpsb cmpsd cmpsq cmpsw div idiv "
                        "imul jmp ldmxcsr mul push test vldmxcsr ");
}

static bool has_scattered_access(const char *name)
{
    return strstr(name, "maskmov") || strstr(name, "gather") || strstr(name, "scatter") ||
           strstr(name, "save") || strstr(name, "rstor") || strstr(name, "compress");
}

static void decode_operands(const cs_insn *decoded, const machine_registers *registers,
                            struct instruction *instruction)
{
    const cs_x86 *details = &decoded->detail->x86;
    const char *name = x86_mnemonic(decoded);
    size_t count = 0;
    for (size_t i = 0; i < details->op_count && count < MOST_ACCESSES; i++) {
        const cs_x86_op *operand = &details->operands[i];
        if (operand->type != X86_OP_MEM || has_scattered_access(name))
            continue;
        bool updates = (i == 0 || text_equal(name, "xchg")) && x86_updates_operand(name);
        bool writes = updates || (i == 0 && !only_reads_first_operand(name));
        uint64_t size = strstr(name, "comiss") ? 4 : strstr(name, "comisd") ? 8 : operand->size;
        instruction->accesses[count++] = (struct access){
            operand_address(decoded, &operand->mem, registers), size, updates || !writes, writes};
    }
}

/* All the turns of a repeated string instruction are one access, which is not worth stepping. */
static void plan_repetition(const cs_insn *decoded, const machine_registers *registers,
                            struct instruction *instruction)
{
    instruction->stride = (unsigned)instruction->accesses->size;
    instruction->start = registers->rip;
    instruction->stops[instruction->stop_count++] = registers->rip + decoded->size;
    for (size_t i = 0; i < MOST_ACCESSES; i++) {
        struct access *access = &instruction->accesses[i];
        access->size *= MINIMUM(registers->rcx, UINT64_C(1) << 40);
        if (access->size && (registers->eflags & DIRECTION_FLAG))
            access->address -= access->size - instruction->stride;
    }
}

static bool covers(const struct access *access, uint64_t address)
{
    return address - access->address < access->size;
}

void decoder_decode(struct decoder *decoder, pid_t tid, const machine_registers *registers,
                    uint64_t fault_address, struct instruction *instruction)
{
    *instruction = (struct instruction){0};
    struct access *accesses = instruction->accesses;
    uint8_t code[LONGEST_INSTRUCTION] = {0};
    size_t size = tracee_read_some(tid, registers->rip, code, sizeof code);
    decoder->decoded = NULL;
    if (decode_evex(tid, code, registers, accesses))
        return;
    const cs_insn *decoded =
        disassembler_decode(&decoder->disassembler, code, size, registers->rip);
    if (decoded)
        decode_operands(decoded, registers, instruction);
    if (!covers(&accesses[0], fault_address) && !covers(&accesses[1], fault_address)) {
        *instruction =
            (struct instruction){{{fault_address, 1, .writes = true}}, .is_unknown = true};
        return;
    }
    const uint8_t opcode = decoded->detail->x86.opcode[0];
    if (text_starts_with(decoded->mnemonic, "rep") && opcode >= 0xa4 && opcode <= 0xaf)
        plan_repetition(decoded, registers, instruction);
    else if (accesses[1].size == 0)
        decoder->decoded = decoded;
}

void decoder_finish_run(const machine_registers *before, machine_registers *after,
                        bool is_at_breakpoint, struct instruction *instruction)
{
    if (is_at_breakpoint)
        after->rip = instruction->stops[0];
    uint64_t done = (before->rcx - after->rcx) * instruction->stride;
    for (size_t i = 0; i < MOST_ACCESSES; i++) {
        struct access *access = &instruction->accesses[i];
        uint64_t undone = access->size - MINIMUM(access->size, done);
        access->size -= undone;
        access->address += before->eflags & DIRECTION_FLAG ? undone : 0;
    }
}

#endif
