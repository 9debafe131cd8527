/* What the parts of the guard share. A function that returns false has lost its thread. */
#pragma once

#include "base/buffer.h"
#include "base/hash_map.h"
#include "guard/guard.h"
#include "guard/machine.h"
#include "kernel/tracee_state.h"
#include <sys/mman.h>

/* Pages of one mapping and one range. Those of different ranges may overlap. */
struct page_run {
    uint64_t start, end;
    int own;    /* the protection that the program gave them */
    int denied; /* what the guard takes away */
    bool is_heap;
};

/* Memory that we mapped in the program, for the kernel to use instead of guarded pages. */
struct scratch {
    uint64_t address, size;
    const struct guarded_thread *user;
};

/* One address space, which a vfork child shares with its parent. */
struct space {
    size_t thread_count;
    int memory;
    uint64_t call_instruction; /* the address of one that makes a system call */
    VECTOR(struct guard_range) ranges;
    VECTOR(struct page_run) runs;
    VECTOR(struct scratch) scratches;
    bool is_open;             /* the pages have the program's own protection */
    bool is_retired;          /* and will keep it */
    bool is_deserted;         /* for good reason, so that the time is not counted as unguarded */
    size_t opener_count;      /* threads that need them open */
    uint64_t unguarded_since; /* when a thread was let run in spite of that; or 0 */
};

/* The kernel's struct sigaction. */
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

struct system_call {
    long number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* A buffer of the current system call. */
struct piece {
    uint64_t address, size;
    int direction;
    size_t parent;     /* the piece that holds its address, or SIZE_MAX if an argument does */
    uint64_t slot;     /* the offset in the parent, or the argument's index */
    uint64_t stand_in; /* its address in scratch memory, or 0 if it has not moved */
    size_t copy;       /* where `copies` has what was put there */
};

struct bounce {
    VECTOR(struct piece) pieces; /* none unless some have moved */
    struct buffer copies;
    uint64_t result_unit;
};

struct guarded_thread {
    struct guard *guard;
    struct traced_thread *traced;
    struct space *space;
    bool may_be_running;  /* in user mode, as far as we know */
    bool was_interrupted; /* by us, and the kernel may not have acted on it yet */
    bool is_opener;

    /* A fault that is blocked or ignored makes the kernel reset both, so we keep them. */
    bool blocks_faults;
    bool mask_is_stale;
    struct signal_action fault_action;
    struct signal_action offered_action; /* to its current sigaction call */
    bool has_own_fault;                  /* its next is the program's, even in a guarded page */
    bool has_temporary_mask;             /* which an injection would end */
    bool is_entering_handler;
    uint64_t signal_stack_start, signal_stack_end;

    struct system_call call; /* its latest */
    bool is_in_call;
    bool repeats_call; /* which failed, perhaps because of the guard */
    bool has_repeated_call;
    struct bounce bounce;
};

struct guard {
    struct guard_client client;
    struct tracer *tracer;
    struct hash_map threads; /* by their traced_thread */
    struct decoder *decoder;
    struct pevkit_error *failure; /* for the current call to return */
    struct buffer old_bytes;

    uint64_t unguarded_ns;
    uint64_t unseen_calls;
    bool may_have_missed_calls; /* one of those is known to have used the guarded pages */
    uint64_t unknown_instructions;
    bool has_lost_pages;
    const char *reason_to_retire;
};

/* Keeps the first error for the caller, and says whether there was none. */
bool guard_check(struct guard *guard, struct pevkit_error *error);

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}
