/* A differential flame graph. A box is as wide as its mean share, so that both sides' stacks show.
 */
#include "base/text.h"
#include "export/diff.h"
#include "export/flame_svg.h"
#include <math.h>

#define WEIGHT_PER_PERCENT 1e9

struct merged_tree {
    struct diff *diff;
    struct call_tree tree;
    VECTOR(struct change) changes; /* by node */
    struct hash_map functions;     /* from a label in the diff to a function of the later profile */
};

static void merged_tree_deinit(struct merged_tree *merged)
{
    call_tree_deinit(&merged->tree);
    vector_deinit(&merged->changes);
    hash_map_deinit(&merged->functions);
}

DEFINE_AUTO_VALUE(merged_tree)

static struct pevkit_error *function_by_label(struct merged_tree *merged, int side,
                                              uint32_t *function)
{
    struct pevkit_profile *profile = merged->diff->sides[side].profile;
    const char *label;
    uint32_t label_id;
    TRY(profile_function_label(profile, *function, &label));
    TRY(string_table_intern(&merged->diff->labels, label, &label_id));
    const struct hash_entry *known = hash_map_find(&merged->functions, label_id);
    if (known) {
        *function = (uint32_t)known->value;
        return NULL;
    }
    struct profile_function copy = profile->functions.items[*function];
    copy.label = NULL;
    TRY(profile_add_function(merged->diff->sides[AFTER].profile, copy, function));
    return hash_map_put(&merged->functions, label_id, *function);
}

static struct pevkit_error *add_side(struct merged_tree *merged, int side)
{
    AUTO(call_tree) struct call_tree own = {0};
    TRY(call_tree_build(&own, &merged->diff->sides[side], PEVKIT_TREE_TOP_DOWN, UINT64_MAX));
    AUTO_FREE uint32_t *places = calloc(own.nodes.count, sizeof *places);
    TRY_ALLOC(places);
    for (size_t id = 1; id < own.nodes.count; id++) {
        const struct call_node *node = &own.nodes.items[id];
        uint32_t function = node->function;
        places[id] = places[node->parent];
        TRY(function_by_label(merged, side, &function));
        TRY(call_tree_descend(&merged->tree, function, &places[id]));
        TRY(vector_extend_to(&merged->changes, merged->tree.nodes.count));
        if (places[id] != places[node->parent])
            tally_add(&merged->changes.items[places[id]].tallies[side], node->total);
    }
    return NULL;
}

static struct flame_colour describe(const void *context, const struct call_node *node,
                                    struct buffer *details)
{
    const struct merged_tree *merged = context;
    const struct change *change = &merged->changes.items[node - merged->tree.nodes.items];
    double before = view_percent(&merged->diff->sides[BEFORE], change->tallies[BEFORE].weight);
    double after = view_percent(&merged->diff->sides[AFTER], change->tallies[AFTER].weight);
    bool is_noise = diff_is_noise(merged->diff, change);
    buffer_append_format(details, " (%.2f%% to %.2f%%%s)", before, after,
                         is_noise ? ", noise" : "");
    if (is_noise)
        return (struct flame_colour){217, 10, 88};
    double strength = fabs(after - before) / MAXIMUM(after + before, 1e-9);
    return (struct flame_colour){after > before ? 4 : 214, 85, 86 - (int)(22 * sqrt(strength))};
}

struct pevkit_error *diff_write_svg(struct diff *diff)
{
    const struct view *after = &diff->sides[AFTER];
    AUTO(merged_tree) struct merged_tree merged = {.diff = diff};
    TRY(call_tree_descend(&merged.tree, NO_ID, &(uint32_t){NO_ID}));
    TRY(add_side(&merged, BEFORE));
    TRY(add_side(&merged, AFTER));
    double least =
        after->options.has_percent_limit ? after->options.percent_limit : FLAME_LEAST_PERCENT;
    size_t tested = 0;
    for (size_t id = 1; id < merged.tree.nodes.count; id++) {
        const struct tally *tallies = merged.changes.items[id].tallies;
        double mean = (view_percent(&diff->sides[BEFORE], tallies[BEFORE].weight) +
                       view_percent(after, tallies[AFTER].weight)) /
                      2;
        merged.tree.nodes.items[id].total =
            (struct tally){tallies[BEFORE].samples + tallies[AFTER].samples,
                           (uint64_t)(mean * WEIGHT_PER_PERCENT)};
        tested += merged.tree.nodes.items[id].total.samples >= 5;
    }
    diff_expect_tests(diff, tested);
    TRY(call_tree_link(&merged.tree, false, (uint64_t)(least * WEIGHT_PER_PERCENT)));
    AUTO_FREE char *title = text_format(
        "%s: red shares grew, blue ones shrank, and grey is within noise", view_event(after)->name);
    TRY_ALLOC(title);
    return flame_svg_write(
        &(struct flame_picture){after->profile, &merged.tree, title, describe, &merged},
        after->out);
}
