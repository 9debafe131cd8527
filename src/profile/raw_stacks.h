/* A source's stacks before they are named: a tree of sites, and a tally for each distinct stack. */
#pragma once

#include "profile/model.h"
#include "profile/sites.h"

/* A thread and a stack that are yet to be named. */
struct placed_stack {
    uint32_t thread; /* NO_ID if the filters leave it out */
    uint32_t node;   /* NO_ID for a sample without even an IP */
    enum stack_end end;
};

/* Most nodes have one child or one entry at most, so the first of each is in no hash table. */
struct raw_node {
    uint32_t parent;
    uint32_t site;
    uint32_t first_child;
    uint32_t first_entry; /* stale once the entries have been cleared */
    uint32_t named[2];    /* the profile's node, for a whole stack and a cut one; or NO_ID */
};

struct raw_entry {
    uint32_t event;
    struct placed_stack stack;
    struct tally tally;
    uint32_t named; /* from the flush: the profile's entry, or NO_ID if it was filtered out */
};

/* One frame of the previous stack, whose outer frames the next usually shares. */
struct recent_frame {
    struct stack_frame frame;
    uint32_t node;
};

/* All zeros is empty. */
struct raw_stacks {
    INTERNED(struct raw_node) nodes;
    INTERNED(struct raw_entry) entries;
    VECTOR(struct recent_frame) recent; /* outermost first */
};

void raw_stacks_deinit(struct raw_stacks *stacks);

/* Gives the node of a stack that has a frame or more, and counts a sample at its innermost site. */
MUST_USE struct pevkit_error *raw_stacks_intern(struct raw_stacks *stacks, struct site_table *sites,
                                                const struct sample_stack *stack, uint32_t *node);

/* Finds the entry with this event and stack, or adds this one. */
MUST_USE struct pevkit_error *raw_stacks_intern_entry(struct raw_stacks *stacks,
                                                      struct raw_entry entry, uint32_t *id);
