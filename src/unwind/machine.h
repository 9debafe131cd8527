/* What differs between architectures: register numbers, and what machine code says about a frame.
 */
#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/* A place in the bytes of an ELF file. */
struct code {
    const struct object *object;
    uint64_t offset;
};

/* Enough bytes for an instruction, from `distance` past the place; none outside the file. */
static inline struct cursor code_cursor(struct code code, int64_t distance)
{
    enum {
        WINDOW = 16
    };
    const void *bytes = object_bytes(code.object, code.offset + (uint64_t)distance, WINDOW);
    return cursor_over(bytes, bytes ? WINDOW : 0);
}

enum {
    SAMPLED_PC = REGISTER_LIMIT,
    SAMPLED_UNUSED,
    NO_LINK_REGISTER = REGISTER_LIMIT
};

enum flow {
    FLOW_UNKNOWN,
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_RETURN, /* or a tail call */
};

struct instruction {
    enum flow flow;
    size_t length;
    int64_t target; /* from its own start */
};

struct trace;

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
    /* Whether an indirect call returns here, and its result goes straight to a direct call. */
    bool (*passes_callback_result)(struct code code);
    /* Fills the rule, and says so, for code whose CFI is absent or misleading. */
    bool (*recognize)(struct code code, bool is_return_address, struct frame_rule *rule);
    /* Applies the instruction that the trace is at, without moving on. */
    struct instruction (*simulate)(struct trace *trace);
    /* Whether the C library calls main or a thread's function here. NULL if it need not be asked.
     */
    bool (*starts_thread)(struct code code);
};

extern const struct machine machine_x86_64;
extern const struct machine machine_arm64;
