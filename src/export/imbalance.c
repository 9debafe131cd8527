#include "export/imbalance.h"

struct cell {
    uint32_t function;
    uint32_t member;
    struct tally tally;
};

struct cells {
    INTERNED(struct cell) list;
    VECTOR(uint32_t) member_of_source;
};

static void cells_deinit(struct cells *cells)
{
    interned_deinit(&cells->list);
    vector_deinit(&cells->member_of_source);
}
DEFINE_AUTO_VALUE(cells)

void imbalance_deinit(struct imbalance *imbalance)
{
    interned_deinit(&imbalance->members);
    vector_deinit(&imbalance->functions);
}

/* Recordings without a rank, or without a host, are left out. */
static struct pevkit_error *find_members(struct imbalance *imbalance, struct cells *cells,
                                         const struct pevkit_profile *profile, bool by_rank)
{
    imbalance->by_rank = by_rank;
    cells->member_of_source.count = 0;
    for (uint32_t source = 0; source < profile->source_count; source++) {
        struct profile_origin origin = profile_origin_of(profile, source);
        struct member member = {.key_host = by_rank ? NULL : origin.host,
                                .rank = by_rank ? origin.rank : NO_ID,
                                .host = origin.host};
        uint32_t id = NO_ID;
        if (member.key_host || member.rank != NO_ID)
            TRY(intern(&imbalance->members, rank, &id, member));
        TRY(vector_push(&cells->member_of_source, id));
    }
    if (imbalance->members.count < 2)
        interned_deinit(&imbalance->members);
    return NULL;
}

static struct pevkit_error *add_to_cell(struct cells *cells, uint32_t function, uint32_t member,
                                        struct tally tally)
{
    uint32_t id;
    TRY(intern(&cells->list, member, &id, (struct cell){function, member, {0}}));
    tally_add(&cells->list.items[id].tally, tally);
    return NULL;
}

static int compare_cells(const void *a, const void *b)
{
    const struct cell *first = a;
    const struct cell *second = b;
    return COMPARE(first->function, second->function) ?: COMPARE(first->member, second->member);
}

/* The cells are one function's, in the order of their members. */
static struct spread spread_of(const struct cell *cells, size_t count, size_t member_count)
{
    struct spread spread = {.function = cells->function, .least = UINT64_MAX};
    struct tally sum = {0};
    uint32_t first_absent = 0;
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        tally_add(&sum, cell->tally);
        first_absent += cell->member == first_absent;
        if (cell->tally.weight > spread.most) {
            spread.most = cell->tally.weight;
            spread.most_member = cell->member;
        }
        if (cell->tally.weight < spread.least) {
            spread.least = cell->tally.weight;
            spread.least_member = cell->member;
        }
    }
    if (count < member_count) {
        spread.least = 0;
        spread.least_member = first_absent;
    }
    spread.mean = sum.weight / member_count;
    return spread;
}

static int compare_widest_first(const void *a, const void *b)
{
    const struct spread *first = a;
    const struct spread *second = b;
    return COMPARE(second->most - second->least, first->most - first->least)
               ?: COMPARE(first->function, second->function);
}

static struct pevkit_error *find_spreads(struct imbalance *imbalance, struct cells *cells)
{
    vector_sort(&cells->list, compare_cells);
    const struct cell *all = cells->list.items;
    for (size_t start = 0, end = 0; start < cells->list.count; start = end) {
        while (end < cells->list.count && all[end].function == all[start].function)
            end++;
        struct spread spread = spread_of(all + start, end - start, imbalance->members.count);
        if (spread.function == NO_ID)
            imbalance->whole = spread;
        else if (spread.most > spread.least)
            TRY(vector_push(&imbalance->functions, spread));
    }
    vector_sort(&imbalance->functions, compare_widest_first);
    return NULL;
}

struct pevkit_error *imbalance_build(struct imbalance *imbalance, const struct view *view)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO(cells) struct cells cells = {0};
    TRY(find_members(imbalance, &cells, profile, true));
    if (imbalance->members.count == 0)
        TRY(find_members(imbalance, &cells, profile, false));
    if (imbalance->members.count == 0)
        return NULL;
    view_for_each_entry(entry, view) {
        uint32_t member =
            cells.member_of_source.items[profile->threads.items[entry->thread].source];
        if (member == NO_ID)
            continue;
        tally_add(&imbalance->members.items[member].tally, entry->tally);
        TRY(add_to_cell(&cells, profile_node_frame(profile, entry->node)->function, member,
                        entry->tally));
    }
    for (uint32_t member = 0; member < imbalance->members.count; member++)
        TRY(add_to_cell(&cells, NO_ID, member, imbalance->members.items[member].tally));
    return find_spreads(imbalance, &cells);
}
