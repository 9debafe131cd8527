/* A profile as a flame graph, coloured as on the page. */
#include "base/text.h"
#include "export/flame_svg.h"

static uint64_t hash_name(const char *name)
{
    return hash_bytes_with_secret(0, name, strlen(name));
}

static struct flame_colour colour_of(const struct profile_function *function)
{
    static const int module_hues[] = {25, 44, 8, 35, 16};
    const char *module = function->module ? function->module : "";
    int jitter = (int)(hash_name(function->label) % 9) - 4;
    enum stack_state state = profile_function_state(function);
    if (state != STACK_RUNNING)
        return (struct flame_colour){state == STACK_BLOCKED ? 212 : 318, 56, 74};
    if (function->kind == FUNCTION_SYNTHETIC)
        return (struct flame_colour){217, 15, 83};
    if (function->kind == FUNCTION_KERNEL)
        return (struct flame_colour){165 + jitter, 56, 74 + jitter};
    int hue = module_hues[hash_name(module) % COUNT_OF(module_hues)];
    return (struct flame_colour){hue + jitter / 2, 88, 76 + jitter};
}

static struct flame_colour describe(const void *context, const struct call_node *node,
                                    struct buffer *details)
{
    const struct view *view = context;
    uint64_t weight = node->total.weight;
    buffer_append_format(details, " (%s, %.2f%%)", view_amount(view, weight).text,
                         view_percent(view, weight));
    return colour_of(&view->profile->functions.items[node->function]);
}

struct pevkit_error *svg_view_write(struct view *view)
{
    TRY(call_tree_check_function(view));
    TRY(view_choose_one_event(view));
    bool has_samples = view->event != NO_ID;
    AUTO(call_tree) struct call_tree tree = {0};
    bool inverted = view->options.tree == PEVKIT_TREE_BOTTOM_UP;
    TRY(call_tree_build(&tree, view, inverted ? PEVKIT_TREE_BOTTOM_UP : PEVKIT_TREE_TOP_DOWN,
                        has_samples ? view_least_weight(view, FLAME_LEAST_PERCENT) : 0));
    AUTO_FREE char *subject = view_title(view);
    TRY_ALLOC(subject);
    AUTO_FREE char *title =
        text_format("%s%s: %s", has_samples ? view_event(view)->name : "no samples",
                    inverted ? ", inverted" : "", subject);
    TRY_ALLOC(title);
    return flame_svg_write(&(struct flame_picture){view->profile, &tree, title, describe, view},
                           view->out);
}
