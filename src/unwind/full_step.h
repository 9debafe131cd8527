/* The slow path: one step up the stack with every register. */
#pragma once

#include "unwind/machine.h"
#include "unwind/unwinder.h"

/* Turns the frame's registers into its caller's. False if the caller cannot be found. */
MUST_USE bool full_step(const struct machine *machine, const struct stack_copy *stack,
                        const struct stack_frame *frame, const struct frame_rule *rule,
                        struct register_set *registers, uint64_t *return_address);
