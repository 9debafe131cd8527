/* The functions of one event as a tree, from callers down or from the sampled functions up. */
#pragma once

#include "export/view.h"

enum {
    CALL_TREE_ROOT = 0
};

#define USUAL_TREE_PERCENT 0.5

struct call_node {
    uint32_t parent;
    uint32_t function;    /* NO_ID in the root */
    uint32_t first_child; /* the heaviest, or NO_ID */
    uint32_t next_sibling;
    struct tally self; /* of the stacks that end here */
    struct tally total;
};

/* A function that calls itself directly is one node. */
struct call_tree {
    INTERNED(struct call_node) nodes;
};

/*
 * Only nodes of at least `least_weight` are linked to their parents. If the view is around one
 * function, the root's children are the functions of that name, at their innermost calls.
 */
MUST_USE struct pevkit_error *call_tree_build(struct call_tree *tree, const struct view *view,
                                              enum pevkit_view_tree direction,
                                              uint64_t least_weight);
void call_tree_deinit(struct call_tree *tree);
DEFINE_AUTO_VALUE(call_tree)

/* Moves `*node` on to its child for this function, unless it is that function itself. */
MUST_USE struct pevkit_error *call_tree_descend(struct call_tree *tree, uint32_t function,
                                                uint32_t *node);

/* Links the nodes whose totals reach `least_weight`, heaviest first. */
MUST_USE struct pevkit_error *call_tree_link(struct call_tree *tree, bool keep_top_level,
                                             uint64_t least_weight);

/* The node after this one, depth first, or NO_ID. `*depth` follows it. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, size_t *depth);

/* Fails, with the nearest name, if the view is around a function that no stack holds. */
MUST_USE struct pevkit_error *call_tree_check_function(const struct view *view);
