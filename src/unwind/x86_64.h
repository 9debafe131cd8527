/* Reading x86-64 instructions. */
#pragma once

#include "unwind/trace.h"

/* A ModRM byte and what follows it. Registers have their encoded numbers, extended by REX. */
struct x86_64_operand {
    unsigned reg;
    unsigned base; /* the register itself, the base of an address, or X86_64_NO_BASE */
    bool is_register;
    int32_t displacement;
};

enum {
    X86_64_NO_BASE = 16
}; /* an indexed, absolute or PC-relative address */

struct x86_64_operand x86_64_read_operand(struct cursor *cursor, unsigned rex);

struct instruction x86_64_simulate(struct trace *trace);
