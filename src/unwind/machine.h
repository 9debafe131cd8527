/* What differs between architectures: register numbers, and what machine code says about a frame.
 */
#pragma once

#include "unwind/rule.h"

/* A place in the bytes of an ELF file. */
struct code {
    const uint8_t *file;
    size_t file_size;
    uint64_t offset;
};

/* The bytes from `distance` past the place on; overrun if that is outside the file. */
static inline struct cursor code_cursor(struct code code, int64_t distance)
{
    struct cursor cursor = cursor_over(code.file, code.file_size);
    cursor_take(&cursor, code.offset + (uint64_t)distance);
    return cursor;
}

enum {
    SAMPLED_PC = REGISTER_LIMIT,
    SAMPLED_UNUSED,
    NO_LINK_REGISTER = REGISTER_LIMIT
};

struct machine {
    uint16_t elf_machine;
    uint8_t register_count;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t link_register;
    uint8_t result_register; /* of a system call */
    /* The DWARF number of each bit of sample_regs_user, or SAMPLED_*. */
    const uint8_t *sampled_registers;
    size_t sampled_register_count;
    bool signs_return_addresses;

    bool (*follows_call)(struct code code);
    /* Fills the rule, and says so, for code whose CFI is absent or misleading. */
    bool (*recognize)(struct code code, bool is_return_address, struct frame_rule *rule);
};

extern const struct machine machine_x86_64;
extern const struct machine machine_arm64;
