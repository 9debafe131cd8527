/* A live profile's functions, and their callers. */
#include "capture/live_profile.h"

#include "base/text.h"

struct function_sums {
    uint64_t self;
    uint64_t total;
    const struct profile_entry *last_entry; /* so that recursion counts once */
    struct pevkit_live_row names;
};

struct summing {
    const struct pevkit_profile *profile;
    VECTOR(struct function_sums) functions;
};

static struct pevkit_error *name_functions(struct pevkit_live *live, struct summing *summing)
{
    TRY(vector_extend_to(&summing->functions, live->profile->functions.count));
    for (uint32_t id = 0; id < summing->functions.count; id++) {
        struct pevkit_live_row *names = &summing->functions.items[id].names;
        const char *module = live->profile->functions.items[id].module;
        TRY(profile_function_label(live->profile, id, &names->function));
        TRY(string_table_keep(&live->shown_names, names->function, &names->function));
        TRY(string_table_keep(&live->shown_names, module ? module_short_name(module) : "",
                              &names->module));
    }
    return NULL;
}

static struct function_sums *sums_at(const struct summing *summing, uint32_t node)
{
    return &summing->functions.items[profile_node_frame(summing->profile, node)->function];
}

static bool is_at(const struct summing *summing, uint32_t node, const struct pevkit_live_row *row)
{
    const struct pevkit_live_row *names = node == NO_ID ? NULL : &sums_at(summing, node)->names;
    return names && names->function == row->function && names->module == row->module;
}

static void add(struct function_sums *sums, const struct profile_entry *entry, bool is_self)
{
    sums->self += is_self ? entry->tally.weight : 0;
    sums->total += sums->last_entry == entry ? 0 : entry->tally.weight;
    sums->last_entry = entry;
}

/* Follows the path up from the innermost call of its first function, past direct recursion. */
static void add_caller(const struct summing *summing, const struct profile_entry *entry,
                       const struct pevkit_live_row *path, size_t depth)
{
    const struct profile_node *nodes = summing->profile->nodes.items;
    uint32_t node = entry->node;
    while (node != NO_ID && !is_at(summing, node, &path[0]))
        node = nodes[node].parent;
    bool is_self = node == entry->node;
    for (size_t step = 0; step < depth; step++) {
        if (!is_at(summing, node, &path[step]))
            return;
        while (is_at(summing, node, &path[step]))
            node = nodes[node].parent;
    }
    if (node != NO_ID)
        add(sums_at(summing, node), entry, is_self);
}

static int compare_hottest_first(const void *a, const void *b)
{
    const struct pevkit_live_row *first = a;
    const struct pevkit_live_row *second = b;
    return COMPARE(second->self_percent, first->self_percent)
               ?: COMPARE(second->total_percent, first->total_percent) ?: strcmp(first->function, second->function);
}

static struct pevkit_error *make_rows(struct pevkit_live *live, struct summing *summing,
                                      const struct pevkit_live_row *path, size_t depth)
{
    TRY(name_functions(live, summing));
    double whole = 0;
    vector_for_each(entry, &live->profile->entries) {
        whole += (double)entry->tally.weight;
        if (depth && entry->tally.weight)
            add_caller(summing, entry, path, depth);
        for (uint32_t node = entry->node; !depth && entry->tally.weight && node != NO_ID;
             node = live->profile->nodes.items[node].parent)
            add(sums_at(summing, node), entry, node == entry->node);
    }
    live->rows.count = 0;
    vector_for_each(sums, &summing->functions) {
        sums->names.self_percent = 100 * (double)sums->self / MAXIMUM(whole, 1);
        sums->names.total_percent = 100 * (double)sums->total / MAXIMUM(whole, 1);
        if (sums->names.total_percent >= 0.005)
            TRY(vector_push(&live->rows, sums->names));
    }
    vector_sort(&live->rows, compare_hottest_first);
    return NULL;
}

struct pevkit_error *pevkit_live_rows(struct pevkit_live *live, const struct pevkit_live_row *path,
                                      size_t depth, const struct pevkit_live_row **rows,
                                      size_t *count)
{
    struct summing summing = {.profile = live->profile};
    struct pevkit_error *error = make_rows(live, &summing, path, depth);
    vector_deinit(&summing.functions);
    *rows = live->rows.items;
    *count = live->rows.count;
    return error;
}
