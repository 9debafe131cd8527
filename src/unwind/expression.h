/* The DWARF expressions of CFI. */
#pragma once

#include "unwind/rule.h"

struct expression_context {
    const struct register_set *registers;
    const struct stack_copy *stack;
    unsigned pc_register; /* the number by which expressions read the PC */
    uint64_t pc;
    const uint64_t *cfa; /* NULL while the CFA itself is being found */
};

/* False if it needs a register or memory that is not known, is malformed or runs too long. */
MUST_USE bool expression_evaluate(struct cursor expression,
                                  const struct expression_context *context, uint64_t *result);
