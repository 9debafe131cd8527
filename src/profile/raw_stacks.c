#include "profile/raw_stacks.h"

void raw_stacks_deinit(struct raw_stacks *stacks)
{
    interned_deinit(&stacks->nodes);
    interned_deinit(&stacks->entries);
    vector_deinit(&stacks->recent);
}

static bool same_frame(const struct stack_frame *a, const struct stack_frame *b)
{
    return a->location.offset == b->location.offset && a->location.module == b->location.module &&
           a->is_return_address == b->is_return_address;
}

static struct pevkit_error *descend(struct raw_stacks *stacks, uint32_t site, uint32_t *node)
{
    const struct raw_node child = {*node, site, NO_ID, NO_ID, {NO_ID, NO_ID}};
    if (*node == NO_ID)
        return intern(&stacks->nodes, site, node, child);
    struct raw_node *parent = &stacks->nodes.items[*node];
    if (parent->first_child == NO_ID) {
        TRY(interned_append(&stacks->nodes, node, child));
        stacks->nodes.items[child.parent].first_child = *node;
        return NULL;
    }
    *node = parent->first_child;
    if (stacks->nodes.items[*node].site == site)
        return NULL;
    return intern(&stacks->nodes, site, node, child);
}

struct pevkit_error *raw_stacks_intern(struct raw_stacks *stacks, struct site_table *sites,
                                       const struct sample_stack *stack, uint32_t *node)
{
    TRY(vector_reserve(&stacks->recent, stack->count));
    struct recent_frame *recent = stacks->recent.items;
    size_t shared = 0;
    size_t most_shared = MINIMUM(stack->count, stacks->recent.count);
    while (shared < most_shared &&
           same_frame(&recent[shared].frame, &stack->frames[stack->count - 1 - shared]))
        shared++;
    *node = shared ? recent[shared - 1].node : NO_ID;
    if (shared == stack->count)
        sites->sites.items[stacks->nodes.items[*node].site].samples++;
    for (stacks->recent.count = shared; stacks->recent.count < stack->count;) {
        size_t index = stack->count - 1 - stacks->recent.count;
        uint32_t site;
        TRY(site_table_intern(sites, stack, index, &site));
        TRY(descend(stacks, site, node));
        recent[stacks->recent.count++] = (struct recent_frame){stack->frames[index], *node};
    }
    return NULL;
}

struct pevkit_error *raw_stacks_intern_entry(struct raw_stacks *stacks, struct raw_entry entry,
                                             uint32_t *id)
{
    if (entry.stack.node == NO_ID)
        return intern(&stacks->entries, stack, id, entry);
    struct raw_node *node = &stacks->nodes.items[entry.stack.node];
    *id = node->first_entry;
    if (*id >= stacks->entries.count || stacks->entries.items[*id].stack.node != entry.stack.node) {
        TRY(interned_append(&stacks->entries, id, entry));
        node->first_entry = *id;
        return NULL;
    }
    const struct raw_entry *first = &stacks->entries.items[*id];
    if (first->event == entry.event && first->stack.thread == entry.stack.thread &&
        first->stack.end == entry.stack.end)
        return NULL;
    return intern(&stacks->entries, stack, id, entry);
}
