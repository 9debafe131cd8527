/* Walks a copy of a user stack, by unwind rules cached for each exact PC. It knows no names. */
#pragma once

#include "object/address_space.h"
#include <pevkit/recording.h>

struct stack_frame {
    uint64_t address;
    struct location location; /* of `address` itself */
    bool is_return_address;   /* if so, the call is one byte earlier */
};

struct unwind_input {
    struct address_space *space;
    uint64_t register_mask; /* as sample_regs_user */
    uint64_t abi;           /* PERF_SAMPLE_REGS_ABI_* */
    const uint64_t *registers;
    const void *stack; /* from the stack pointer up */
    size_t stack_size;
    /* The kernel's frame-pointer walk of the same user stack, without markers; may be empty. */
    const uint64_t *frame_pointer_chain;
    size_t frame_pointer_chain_length;
};

struct unwind_result {
    size_t count;
    bool whole; /* it reached the thread's first frame */
};

/* The sample_regs_user that unwinding needs on this architecture; 0 if we cannot unwind there. */
uint64_t unwind_register_mask(enum pevkit_architecture architecture);

struct unwinder;

MUST_USE struct pevkit_error *unwinder_create(enum pevkit_architecture architecture,
                                              struct unwinder **unwinder);
/* Before the module table that it was used with. */
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_AUTO_POINTER(unwinder)

/* Fills `frames`, innermost first. A stack that cannot be followed is cut, which is no error. */
MUST_USE struct pevkit_error *unwind_stack(struct unwinder *unwinder,
                                           const struct unwind_input *input,
                                           struct stack_frame *frames, size_t capacity,
                                           struct unwind_result *result);
