/* The disassembler, loaded on first use. */
#pragma once

#include "base/lazy_library.h"
#include <capstone/capstone.h>

/* clang-format off */
#define CAPSTONE_FUNCTIONS(X) \
    X(cs_close) \
    X(cs_disasm_iter) \
    X(cs_free) \
    X(cs_malloc) \
    X(cs_open) \
    X(cs_option)
/* clang-format on */

DECLARE_LAZY_LIBRARY(capstone, CAPSTONE_FUNCTIONS)

/* All zeros is closed. */
struct disassembler {
    csh handle;
    cs_insn *instruction; /* the latest that was decoded */
};

/* `machine` is an EM_* number. With `details`, instructions have their operands. */
MUST_USE struct pevkit_error *disassembler_init(struct disassembler *disassembler, uint16_t machine,
                                                bool details);
void disassembler_deinit(struct disassembler *disassembler);
DEFINE_AUTO_VALUE(disassembler)

/* NULL if the bytes start with no instruction that capstone knows. */
const cs_insn *disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes,
                                   size_t size, uint64_t address);

/* Whether an x86 instruction both reads and writes its first operand. */
bool x86_updates_operand(const char *mnemonic);
