/*
 * Rules for code without CFI, such as PLT stubs, crt code and assembly. The instructions are
 * followed from the PC to a return, keeping three registers in terms of their present values.
 */
#pragma once

#include "unwind/machine.h"

enum traced_register {
    TRACED_STACK,
    TRACED_FRAME,
    TRACED_LINK, /* the return address, on any machine */
    TRACED_OTHER,
};

enum {
    TRACE_SLOT_LIMIT = 16
};

struct trace {
    struct code code;
    struct recipe registers[TRACED_OTHER + 1];
    struct recipe stack_at_call; /* the highest at any call */
    /* What the path itself has written to the stack. */
    struct {
        struct recipe address;
        struct recipe value;
    } slots[TRACE_SLOT_LIMIT];
    size_t slot_count;
    bool is_lost;
};

/* What a machine's `simulate` calls. Each address or value is `base` + `offset`. */
void trace_set(struct trace *trace, enum traced_register target, enum traced_register base,
               int32_t offset);
void trace_load(struct trace *trace, enum traced_register target, enum traced_register base,
                int32_t offset);
void trace_store(struct trace *trace, enum traced_register source, enum traced_register base,
                 int32_t offset);

/* Fills the rule, and says so, if some path from the place returns. */
bool trace_describe(const struct machine *machine, struct code code, bool is_return_address,
                    struct frame_rule *rule);

/*
 * How far the frame pointer lies above the stack pointer at `offset`, found by following the
 * function from its start. False if no path gets there, or if the frame's size varies on the way.
 */
bool trace_frame_height(const struct machine *machine, struct code start, uint64_t offset,
                        uint32_t *height);
