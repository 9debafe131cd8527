/* One thread's regions: a node for each distinct path of names, however often it is entered. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/hash_map.h"
#include <pevkit/count.h>

enum {
    REGION_DEPTH_LIMIT = 1024,
    REGION_COUNT_LIMIT = 100000
};

struct region_node {
    const char *name;
    size_t depth; /* 0 for the root, which is no region */
    struct region_node *parent;
    struct region_node *first_child;
    struct region_node *last_child;
    struct region_node *next_sibling;
    struct region_node *recent_child;
    uint64_t entries;
    uint64_t real_ns;
    struct pevkit_reading *totals; /* raw counts and times, one for each event */
    uint64_t entered_ns;           /* 0 unless it was entered in this process */
    struct pevkit_reading *at_entry;
};

/* All zeros but for `event_count` is an empty tree. */
struct region_tree {
    size_t event_count;
    struct region_node root;
    struct hash_map nodes; /* by a hash of the parent and the name */
    struct arena memory;
};

void region_tree_deinit(struct region_tree *tree);

/* Finds or adds a region inside `parent`. */
MUST_USE struct pevkit_error *region_tree_child(struct region_tree *tree,
                                                struct region_node *parent, const char *name,
                                                struct region_node **child);

/* The node after `node`, each before its children; NULL after the last. Start at the root. */
struct region_node *region_tree_next(const struct region_node *node);

MUST_USE struct pevkit_error *region_tree_merge(struct region_tree *into,
                                                const struct region_tree *from);
