#include "count/region_tree.h"

#include "base/text.h"

void region_tree_deinit(struct region_tree *tree)
{
    hash_map_deinit(&tree->nodes);
    arena_deinit(&tree->memory);
}

static struct pevkit_error *add_child(struct region_tree *tree, struct region_node *parent,
                                      const char *name, uint64_t key, struct region_node **child)
{
    if (parent->depth == REGION_DEPTH_LIMIT)
        return error_with_remedy(error_new(PEVKIT_ERROR_LIMIT,
                                           "region '%s' would be nested more than %d deep", name,
                                           REGION_DEPTH_LIMIT),
                                 "Check that every region is ended.");
    if (tree->nodes.count == REGION_COUNT_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT,
                         "a thread has at most %d distinct regions, so not '%s'",
                         REGION_COUNT_LIMIT, name);
    size_t readings_size = tree->event_count * sizeof(struct pevkit_reading);
    struct region_node *node = arena_allocate(&tree->memory, sizeof *node);
    TRY_ALLOC(node);
    *node = (struct region_node){.depth = parent->depth + 1, .parent = parent};
    TRY_ALLOC(node->name = arena_copy(&tree->memory, name, strlen(name)));
    TRY_ALLOC(node->totals = arena_allocate(&tree->memory, readings_size));
    TRY_ALLOC(node->at_entry = arena_allocate(&tree->memory, readings_size));
    TRY(hash_map_put_pointer(&tree->nodes, key, node));
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = node;
    *child = parent->last_child = node;
    return NULL;
}

struct pevkit_error *region_tree_child(struct region_tree *tree, struct region_node *parent,
                                       const char *name, struct region_node **child)
{
    /* A region whose hash another has taken moves on to the next key. */
    uint64_t key = hash_bytes(name, strlen(name)) + (uintptr_t)parent;
    while ((*child = hash_map_find_pointer(&tree->nodes, key)) &&
           !((*child)->parent == parent && text_equal((*child)->name, name)))
        key++;
    if (!*child)
        TRY(add_child(tree, parent, name, key, child));
    parent->recent_child = *child;
    return NULL;
}

struct region_node *region_tree_next(const struct region_node *node)
{
    if (node->first_child)
        return node->first_child;
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}

struct pevkit_error *region_tree_merge(struct region_tree *into, const struct region_tree *from)
{
    struct region_node *sum = &into->root;
    for (const struct region_node *node = &from->root; (node = region_tree_next(node));) {
        while (sum->depth >= node->depth)
            sum = sum->parent;
        TRY(region_tree_child(into, sum, node->name, &sum));
        sum->entries += node->entries;
        sum->real_ns += node->real_ns;
        for (size_t i = 0; i < into->event_count; i++) {
            sum->totals[i].raw += node->totals[i].raw;
            sum->totals[i].enabled_ns += node->totals[i].enabled_ns;
            sum->totals[i].running_ns += node->totals[i].running_ns;
        }
    }
    return NULL;
}
