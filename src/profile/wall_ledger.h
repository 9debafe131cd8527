/*
 * Adds up wall time by thread, state and stack. Times are exact and stacks are samples, so at the
 * end the time that lacks a stack is shared among the stacks of time like it.
 */
#pragma once

#include "profile/builder.h"

enum wall_kind {
    WALL_RUNNING,
    WALL_STARTING,
    WALL_STOPPED_BY_US,
    WALL_PREEMPTED,
    WALL_WOKEN,
    WALL_OVER_QUOTA,
    WALL_BLOCKED,
    WALL_UNACCOUNTED,
};

/* The members up to `has_stack` are its key. */
struct wall_piece {
    const char *waker;
    struct placed_stack stack;
    uint32_t sleep;
    uint32_t pool;
    uint32_t has_stack;
    struct tally tally;
    /* Set by the close; NO_ID if it is filtered out. */
    uint32_t named_node;
    uint32_t entry;
};

/* Time of one thread and kind, in waits of about one length. */
struct wall_pool {
    uint32_t thread_serial;
    uint16_t kind;
    uint16_t length_class;
    struct tally with_stacks;
    struct tally without;
    struct tally shared_so_far; /* of `with_stacks` */
};

struct wall_ledger {
    struct pevkit_profile *profile;
    struct profile_builder *builder;
    bool samples_all_running; /* in the kernel too */
    bool samples_all_waits;   /* however short, though perhaps not each one */
    bool counts_waits;
    INTERNED(struct wall_piece) pieces;
    INTERNED(struct wall_pool) pools;
    uint64_t shared_wait_ns;
};

void wall_ledger_deinit(struct wall_ledger *ledger);

/*
 * `length_ns` is that of the whole wait. Running time is added without a stack, and its samples
 * with theirs: they only say how to split it.
 */
MUST_USE struct pevkit_error *wall_ledger_add(struct wall_ledger *ledger, uint32_t thread_serial,
                                              enum wall_kind kind, uint64_t length_ns,
                                              struct wall_piece piece, uint32_t *id);

/* Names the stacks, and adds the time to the profile. */
MUST_USE struct pevkit_error *wall_ledger_close(struct wall_ledger *ledger);
