/* Hits by stack and by site, with the values that they changed. For the caller's thread. */
#pragma once

#include "base/arena.h"
#include "expression/value.h"
#include "profile/sites.h"
#include <pevkit/watch.h>

enum {
    LAST_HITS = 8
};

struct stack_node {
    uint32_t parent;
    uint32_t site;
};

struct counted_stack {
    uint32_t node;
    struct pevkit_watch_stack named; /* has no frames until they are needed */
};

/* In a buffer, followed by the old bytes, the new bytes and the part's path, padded to 8. */
struct stored_change {
    const struct value_type *type; /* NULL for raw bytes */
    uint32_t value_size;
    uint32_t stored_size;
};

struct change_entry {
    size_t offset; /* in `change_bytes` */
    struct counted_stack *stack;
    uint32_t tid;
};

struct watch_tally {
    struct hash_map stacks; /* from a node and whether it is cut */
    VECTOR(struct change_entry) changes;
    struct buffer change_bytes;
    struct buffer old_text;
    struct buffer new_text;
};

struct hit_tally {
    struct tracker *tracker;
    struct site_table sites;
    bool uses_kernel_names;
    INTERNED(struct stack_node) nodes;
    struct hash_map verdicts; /* on the instruction before each site */
    VECTOR(struct stack_frame) frames;
    struct arena arena;
    struct pevkit_watch_hit last_hits[LAST_HITS]; /* the latest first */
    size_t last_hit_count;
    uint64_t outgrown_copies; /* stacks that were cut where the kernel's copy ended */
};

struct raw_hit {
    struct pevkit_watch *watch;
    const struct pevkit_record *sample;
    bool is_past;      /* the sample shows the instruction after the access */
    bool may_not_read; /* it wrote, and counts only if the instruction read too */
    const uint8_t *changes;
    size_t changes_size;
};

MUST_USE struct pevkit_error *tally_init(struct hit_tally *tally);
void tally_deinit(struct hit_tally *tally);
void watch_tally_deinit(struct watch_tally *tally);

MUST_USE struct pevkit_error *tally_add_hit(const struct raw_hit *hit);

/* results.c */
MUST_USE struct pevkit_error *results_name_stack(struct pevkit_watch *watch,
                                                 struct counted_stack *stack);
MUST_USE struct pevkit_error *results_finish(struct pevkit_watcher *watcher);
