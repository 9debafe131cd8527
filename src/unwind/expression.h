/* The DWARF expressions of CFI. They have no branches here, so each operation runs once. */
#pragma once

#include "unwind/rule.h"

struct expression_context {
    const struct register_set *registers;
    const struct stack_copy *stack;
    unsigned pc_register; /* the number by which expressions read the PC */
    uint64_t pc;
    const uint64_t *cfa; /* NULL while the CFA itself is being found */
};

/* False if it needs a register or memory that is not known, or an operation that we lack. */
MUST_USE bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                                  const struct expression_context *context, uint64_t *result);
