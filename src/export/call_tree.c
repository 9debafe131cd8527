#include "export/call_tree.h"

#include "base/text.h"

static struct pevkit_error *is_wanted(const struct view *view, uint32_t function, bool *wanted)
{
    const char *name = view->profile->functions.items[function].name;
    const char *label;
    TRY(profile_function_label(view->profile, function, &label));
    *wanted = text_equal(label, view->options.function) ||
              (name && text_equal(name, view->options.function));
    return NULL;
}

struct pevkit_error *call_tree_check_function(const struct view *view)
{
    const char *typed = view->options.function;
    if (!typed || view->profile->entries.count == 0)
        return NULL;
    const char *nearest = NULL;
    for (uint32_t function = 0; function < view->profile->functions.count; function++) {
        bool wanted;
        TRY(is_wanted(view, function, &wanted));
        if (wanted)
            return NULL;
        const char *label = view->profile->functions.items[function].label;
        if ((strcasestr(label, typed) || text_distance(label, typed) <= 2) &&
            (!nearest || strlen(label) < strlen(nearest)))
            nearest = label;
    }
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_NOT_FOUND, "no sampled stack holds a function '%s'", typed);
    return nearest ? error_with_remedy(error, "Did you mean '%s'?", nearest) : error;
}

struct pevkit_error *call_tree_descend(struct call_tree *tree, uint32_t function, uint32_t *node)
{
    if (*node != NO_ID && tree->nodes.items[*node].function == function)
        return NULL;
    return intern(
        &tree->nodes, function, node,
        (struct call_node){
            .parent = *node, .function = function, .first_child = NO_ID, .next_sibling = NO_ID});
}

static struct pevkit_error *grow_top_down(struct call_tree *tree, const struct view *view,
                                          const bool *is_focus)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO_FREE uint32_t *places = calloc(profile->nodes.count + 1, sizeof *places);
    TRY_ALLOC(places);
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        uint32_t parent = profile->nodes.items[node].parent;
        uint32_t function = profile_node_frame(profile, node)->function;
        if (is_focus ? is_focus[function] : parent == NO_ID)
            places[node] = CALL_TREE_ROOT;
        else
            places[node] = parent == NO_ID ? NO_ID : places[parent];
        if (places[node] != NO_ID)
            TRY(call_tree_descend(tree, function, &places[node]));
    }
    view_for_each_entry(entry, view)
        if (places[entry->node] != NO_ID)
            tally_add(&tree->nodes.items[places[entry->node]].self, entry->tally);
    for (size_t i = tree->nodes.count; i-- > 1;) {
        struct call_node *node = &tree->nodes.items[i];
        tally_add(&node->total, node->self);
        tally_add(&tree->nodes.items[node->parent].total, node->total);
    }
    return NULL;
}

/* A stack on its way from its innermost frame to its outermost. */
struct climber {
    uint32_t stack;
    uint32_t place;
    struct tally tally;
};

static struct pevkit_error *climb(struct call_tree *tree, const struct pevkit_profile *profile,
                                  struct climber *climber)
{
    uint32_t function = profile_node_frame(profile, climber->stack)->function;
    TRY(call_tree_descend(tree, function, &climber->place));
    do
        climber->stack = profile->nodes.items[climber->stack].parent;
    while (climber->stack != NO_ID &&
           profile_node_frame(profile, climber->stack)->function == function);
    tally_add(&tree->nodes.items[climber->place].total, climber->tally);
    if (climber->stack == NO_ID)
        tally_add(&tree->nodes.items[climber->place].self, climber->tally);
    return NULL;
}

/* Level by level, since light branches share nothing and would take a node for every frame. */
static struct pevkit_error *grow_bottom_up(struct call_tree *tree, const struct view *view,
                                           const bool *is_focus, uint64_t least_weight)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO_VECTOR VECTOR(struct climber) climbers = {0};
    view_for_each_entry(entry, view) {
        uint32_t stack = entry->node;
        while (is_focus && stack != NO_ID &&
               !is_focus[profile_node_frame(profile, stack)->function])
            stack = profile->nodes.items[stack].parent;
        if (stack != NO_ID)
            TRY(vector_push(&climbers, (struct climber){stack, CALL_TREE_ROOT, entry->tally}));
    }
    while (climbers.count) {
        vector_for_each(climber, &climbers)
            TRY(climb(tree, profile, climber));
        size_t remaining = 0;
        vector_for_each(climber, &climbers)
            if (climber->stack != NO_ID &&
                tree->nodes.items[climber->place].total.weight >= least_weight)
                climbers.items[remaining++] = *climber;
        climbers.count = remaining;
    }
    return NULL;
}

struct ranked_node {
    uint64_t weight;
    uint32_t id;
};

static int compare_lightest_first(const void *a, const void *b)
{
    const struct ranked_node *first = a;
    const struct ranked_node *second = b;
    return COMPARE(first->weight, second->weight) ?: COMPARE(second->id, first->id);
}

struct pevkit_error *call_tree_link(struct call_tree *tree, bool keep_top_level,
                                    uint64_t least_weight)
{
    struct call_node *nodes = tree->nodes.items;
    AUTO_VECTOR VECTOR(struct ranked_node) ranking = {0};
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (nodes[id].total.samples && (nodes[id].total.weight >= least_weight ||
                                        (keep_top_level && nodes[id].parent == CALL_TREE_ROOT)))
            TRY(vector_push(&ranking, (struct ranked_node){nodes[id].total.weight, id}));
    vector_sort(&ranking, compare_lightest_first);
    vector_for_each(ranked, &ranking) {
        struct call_node *parent = &nodes[nodes[ranked->id].parent];
        nodes[ranked->id].next_sibling = parent->first_child;
        parent->first_child = ranked->id;
    }
    return NULL;
}

struct pevkit_error *call_tree_build(struct call_tree *tree, const struct view *view,
                                     enum pevkit_view_tree direction, uint64_t least_weight)
{
    AUTO_FREE bool *is_focus = NULL;
    if (view->options.function) {
        TRY_ALLOC(is_focus = calloc(view->profile->functions.count + 1, sizeof *is_focus));
        for (uint32_t function = 0; function < view->profile->functions.count; function++)
            TRY(is_wanted(view, function, &is_focus[function]));
    }
    TRY(call_tree_descend(tree, NO_ID, &(uint32_t){NO_ID}));
    if (direction == PEVKIT_TREE_TOP_DOWN)
        TRY(grow_top_down(tree, view, is_focus));
    else
        TRY(grow_bottom_up(tree, view, is_focus, least_weight));
    return call_tree_link(tree, is_focus != NULL, least_weight);
}

void call_tree_deinit(struct call_tree *tree)
{
    interned_deinit(&tree->nodes);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, size_t *depth)
{
    const struct call_node *nodes = tree->nodes.items;
    if (nodes[node].first_child != NO_ID) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node != CALL_TREE_ROOT; node = nodes[node].parent, --*depth)
        if (nodes[node].next_sibling != NO_ID)
            return nodes[node].next_sibling;
    return NO_ID;
}
