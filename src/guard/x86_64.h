/* What the x86-64 decoder and emulator share. */
#pragma once

#include "guard/machine.h"
#include "object/capstone.h"

struct decoder {
    struct disassembler disassembler;
    const cs_insn *decoded; /* NULL unless it has one plain memory operand */
};

/* All or part of a general register. */
struct register_part {
    size_t offset; /* in machine_registers */
    size_t size;   /* 0 for any other register */
};

struct register_part x86_register_part(unsigned name);
uint64_t x86_register_value(const machine_registers *registers, unsigned name);

/* `list` has a space before and after each word. */
bool x86_is_among(const char *word, const char *list);

/* Without `lock` or `rep`. */
const char *x86_mnemonic(const cs_insn *instruction);
