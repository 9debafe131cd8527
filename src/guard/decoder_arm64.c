/* Loads and stores are regular enough to decode by class, and capstone 4 lacks the atomics. */
#include "guard/machine.h"

#ifdef __aarch64__

enum {
    INSTRUCTION_SIZE = 4,
    LONGEST_EXCLUSIVE_SEQUENCE = 16,
    STACK_OR_ZERO = 31
};

struct decoder {
    uint32_t word;
};

struct pevkit_error *decoder_create(struct decoder **decoder)
{
    TRY_ALLOC(*decoder = calloc(1, sizeof **decoder));
    return NULL;
}

void decoder_destroy(struct decoder *decoder)
{
    free(decoder);
}

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static uint64_t signed_field(uint32_t word, unsigned low, unsigned count)
{
    return (uint64_t)((int64_t)((uint64_t)field(word, low, count) << (64 - count)) >> (64 - count));
}

static uint64_t data_register(const machine_registers *registers, uint32_t number)
{
    return number == STACK_OR_ZERO ? 0 : registers->regs[number];
}

static struct access transfer(uint64_t offset, uint64_t size, bool is_load)
{
    return (struct access){offset, size, is_load, !is_load};
}

static bool is_exclusive(uint32_t word)
{
    return (word & 0x3f800000) == 0x08000000 && (!field(word, 21, 1) || field(word, 31, 1));
}

static struct access decode_ordered(uint32_t word)
{
    uint64_t size = 1U << field(word, 30, 2);
    if (!field(word, 21, 1))
        return transfer(0, size, field(word, 22, 1));
    if (is_exclusive(word))
        return transfer(0, 2 * size, field(word, 22, 1));
    return (struct access){0, field(word, 23, 1) ? size : 8 * size, true, true};
}

static struct access decode_pair(uint32_t word)
{
    uint32_t scale = 2 + (field(word, 26, 1) ? field(word, 30, 2) : field(word, 31, 1));
    bool is_post_indexed = field(word, 23, 2) == 1;
    return transfer(is_post_indexed ? 0 : signed_field(word, 15, 7) << scale, 2U << scale,
                    field(word, 22, 1));
}

static struct access decode_single(uint32_t word, const machine_registers *registers)
{
    bool is_vector = field(word, 26, 1);
    uint32_t scale = is_vector && field(word, 23, 1) ? 4 : field(word, 30, 2);
    bool is_load = field(word, 22, is_vector ? 1 : 2);
    uint32_t mode = field(word, 10, 2);
    if (field(word, 24, 1))
        return transfer(field(word, 10, 12) << scale, 1U << scale, is_load);
    if (!field(word, 21, 1))
        return transfer(mode == 1 ? 0 : signed_field(word, 12, 9), 1U << scale, is_load);
    if (mode == 0) /* an atomic operation, or LDAPR */
        return (struct access){0, 1U << scale, true, field(word, 12, 4) != 0xc};
    if (mode != 2)
        return (struct access){0};
    uint64_t index = data_register(registers, field(word, 16, 5));
    if (!field(word, 13, 1))
        index = field(word, 15, 1) ? (uint64_t)(int64_t)(int32_t)index : (uint32_t)index;
    return transfer(index << (field(word, 12, 1) ? scale : 0), 1U << scale, is_load);
}

static struct access decode_structures(uint32_t word)
{
    static const uint8_t register_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    bool is_load = field(word, 22, 1);
    if (!field(word, 24, 1))
        return transfer(0, register_counts[field(word, 12, 4)] * (8U << field(word, 30, 1)),
                        is_load);
    uint32_t scale = field(word, 14, 2);
    scale = scale == 3 ? field(word, 10, 2) : scale == 2 ? 2 + field(word, 10, 1) : scale;
    return transfer(0, ((field(word, 13, 1) << 1 | field(word, 21, 1)) + 1) << scale, is_load);
}

static struct access decode_access(uint32_t word, const machine_registers *registers)
{
    if ((word & 0xffffffe0) == 0xd50b7420) { /* DC ZVA */
        uint64_t identity;
        __asm__("mrs %0, dczid_el0" : "=r"(identity));
        uint64_t size = UINT64_C(4) << (identity & 15);
        return transfer(data_register(registers, field(word, 0, 5)) & ~(size - 1), size, false);
    }
    struct access access = {0};
    if ((word & 0x3f000000) == 0x08000000)
        access = decode_ordered(word);
    else if ((word & 0x3a000000) == 0x28000000)
        access = decode_pair(word);
    else if ((word & 0x3a000000) == 0x38000000)
        access = decode_single(word, registers);
    else if ((word & 0xbe000000) == 0x0c000000)
        access = decode_structures(word);
    else if ((word & 0x3f200c00) == 0x19000000) /* LDAPUR, STLUR */
        access = transfer(signed_field(word, 12, 9), 1U << field(word, 30, 2), field(word, 22, 2));
    uint32_t base = field(word, 5, 5);
    access.address += base == STACK_OR_ZERO ? registers->sp : registers->regs[base];
    access.address &= UINT64_MAX >> 8; /* the top byte is a tag */
    return access;
}

/* Where a conditional branch goes, or 0 for any other instruction. */
static uint64_t branch_target(uint32_t word, uint64_t pc)
{
    if ((word & 0xff000010) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
        return pc + signed_field(word, 5, 19) * INSTRUCTION_SIZE;
    return (word & 0x7e000000) == 0x36000000 ? pc + signed_field(word, 5, 14) * INSTRUCTION_SIZE
                                             : 0;
}

static bool find_exclusive(pid_t tid, bool is_load, uint64_t *pc)
{
    for (int i = 0; i < LONGEST_EXCLUSIVE_SEQUENCE; i++) {
        uint32_t word;
        if (!tracee_peek(tid, *pc, &word, sizeof word))
            return false;
        if (is_exclusive(word) && field(word, 22, 1) == is_load)
            return true;
        *pc = is_load ? *pc - INSTRUCTION_SIZE : *pc + INSTRUCTION_SIZE;
    }
    return false;
}

/* Any trap between an exclusive load and its store fails the store, so the two run as one. */
static void plan_exclusive(pid_t tid, uint64_t pc, struct instruction *instruction)
{
    uint64_t load = pc;
    uint64_t store = pc;
    uint32_t word;
    if (!find_exclusive(tid, true, &load) || !find_exclusive(tid, false, &store) ||
        !tracee_peek(tid, store, &word, sizeof word))
        return;
    instruction->status_register = field(word, 16, 5);
    instruction->start = load;
    instruction->stops[instruction->stop_count++] = store + INSTRUCTION_SIZE;
    instruction->accesses->reads = instruction->accesses->writes = true;
    for (uint64_t at = load; at < store && instruction->stop_count < MOST_STOPS;
         at += INSTRUCTION_SIZE) {
        uint64_t target = tracee_peek(tid, at, &word, sizeof word) ? branch_target(word, at) : 0;
        if (target && (target < load || target > store))
            instruction->stops[instruction->stop_count++] = target;
    }
}

void decoder_decode(struct decoder *decoder, pid_t tid, const machine_registers *registers,
                    uint64_t fault_address, struct instruction *instruction)
{
    *instruction = (struct instruction){0};
    struct access *access = instruction->accesses;
    if (tracee_peek(tid, registers->pc, &decoder->word, sizeof decoder->word))
        *access = decode_access(decoder->word, registers);
    instruction->is_unknown = fault_address - access->address >= access->size;
    if (instruction->is_unknown) {
        *access = (struct access){fault_address, 1, .writes = true};
        decoder->word = 0;
    } else if (is_exclusive(decoder->word)) {
        plan_exclusive(tid, registers->pc, instruction);
    }
}

/* LDR and STR of a general register, of any width, that leave the base as it is. */
bool decoder_emulate(struct decoder *decoder, __attribute__((unused)) pid_t tid,
                     machine_registers *registers, uint8_t bytes[LONGEST_EMULATED_ACCESS])
{
    uint32_t word = decoder->word;
    uint32_t mode = field(word, 21, 1) << 2 | field(word, 10, 2);
    if ((word & 0x3e800000) != 0x38000000 || !(field(word, 24, 1) || mode == 0 || mode == 6))
        return false;
    uint32_t number = field(word, 0, 5);
    uint64_t value = field(word, 22, 1) ? 0 : data_register(registers, number);
    if (!field(word, 22, 1)) {
        memcpy(bytes, &value, sizeof value);
    } else if (number != STACK_OR_ZERO) {
        memcpy(&value, bytes, 1U << field(word, 30, 2));
        registers->regs[number] = value;
    }
    registers->pc += INSTRUCTION_SIZE;
    return true;
}

/* The store has happened if the run ended just after it, with 0 in its status register. */
void decoder_finish_run(__attribute__((unused)) const machine_registers *before,
                        machine_registers *after, bool is_at_breakpoint,
                        struct instruction *instruction)
{
    struct access *access = instruction->accesses;
    access->writes = is_at_breakpoint && after->pc == instruction->stops[0] &&
                     (uint32_t)data_register(after, instruction->status_register) == 0;
    /* The program's loop tries again after a store that failed, and that try is the one to count.
     */
    access->reads = is_at_breakpoint && (access->writes || after->pc != instruction->stops[0]);
}

#endif
