#include "export/table.h"

/* What the sort keys see of a thread or a frame. Strings compare by address. */
struct group {
    const char *name;
    const char *file;
    const char *host;
    uint32_t numbers[4];
    uint32_t member;
};

struct grouping {
    INTERNED(struct group) groups;
    VECTOR(uint32_t) group_of;
};

static void grouping_deinit(struct grouping *grouping)
{
    interned_deinit(&grouping->groups);
    vector_deinit(&grouping->group_of);
}
DEFINE_AUTO_VALUE(grouping)

static struct pevkit_error *grouping_add(struct grouping *grouping, struct group group)
{
    group.member = (uint32_t)grouping->group_of.count;
    uint32_t id;
    TRY(intern(&grouping->groups, numbers, &id, group));
    return vector_push(&grouping->group_of, id);
}

static struct pevkit_error *group_threads(struct grouping *grouping,
                                          const struct pevkit_profile *profile,
                                          const struct sort_keys *keys)
{
    bool by_thread = sort_keys_have(keys, SORT_THREAD);
    bool by_process = sort_keys_have(keys, SORT_PROCESS);
    vector_for_each(thread, &profile->threads) {
        struct profile_origin origin = profile_origin_of(profile, thread->source);
        struct thread_key key = profile_thread_key(profile, thread);
        TRY(grouping_add(
            grouping,
            (struct group){.name = sort_keys_have(keys, SORT_THREAD_NAME) ? thread->name : NULL,
                           .host = sort_keys_have(keys, SORT_HOST) ? origin.host : NULL,
                           .numbers = {by_thread || by_process ? key.capture : 0,
                                       by_thread ? key.thread : 0, by_process ? thread->pid : 0,
                                       sort_keys_have(keys, SORT_RANK) ? origin.rank : 0}}));
        /* A thread goes by its last name, and a process by that of its first thread. */
        if (by_thread || thread->pid == thread->tid)
            grouping->groups.items[vector_last(&grouping->group_of)].member =
                (uint32_t)(thread - profile->threads.items);
    }
    return NULL;
}

static struct pevkit_error *group_frames(struct grouping *grouping, struct pevkit_profile *profile,
                                         const struct sort_keys *keys)
{
    vector_for_each(frame, &profile->frames) {
        if (sort_keys_have(keys, SORT_FUNCTION_NAME)) {
            struct group group = {0};
            TRY(profile_function_label(profile, frame->function, &group.name));
            TRY(profile_keep(profile, group.name, &group.name));
            TRY(grouping_add(grouping, group));
            continue;
        }
        const struct profile_function *function = &profile->functions.items[frame->function];
        bool by_line = sort_keys_have(keys, SORT_LINE);
        /* Code without lines is still told apart by its function. */
        bool by_function =
            sort_keys_have(keys, SORT_FUNCTION) || (by_line && !frame->file) ||
            (function->kind == FUNCTION_SYNTHETIC && sort_keys_have(keys, SORT_MODULE));
        TRY(grouping_add(
            grouping,
            (struct group){
                .name = sort_keys_have(keys, SORT_MODULE) ? function->module : NULL,
                .file = by_line ? frame->file : NULL,
                .numbers = {by_function ? frame->function : NO_ID, by_line ? frame->line : 0}}));
    }
    return NULL;
}

static struct pevkit_error *add_entry(struct table *table, const struct pevkit_profile *profile,
                                      const struct profile_entry *entry,
                                      const struct grouping *threads, const struct grouping *frames)
{
    uint32_t entry_id = (uint32_t)(entry - profile->entries.items);
    uint32_t thread_group = threads->group_of.items[entry->thread];
    for (uint32_t node = entry->node; node != NO_ID; node = profile->nodes.items[node].parent) {
        uint32_t frame = profile->nodes.items[node].frame;
        uint32_t host = profile->frames.items[frame].host;
        uint32_t id;
        TRY(intern(&table->rows, frame_group, &id,
                   (struct table_row){.thread_group = thread_group,
                                      .frame_group = frames->group_of.items[frame],
                                      .thread = threads->groups.items[thread_group].member,
                                      .frame = frame,
                                      .host = host,
                                      .always_inlined = true,
                                      .last_entry = NO_ID}));
        struct table_row *row = &table->rows.items[id];
        row->always_inlined &= host != NO_ID;
        if (row->host != host)
            row->host = NO_ID;
        if (node == entry->node)
            tally_add(&row->self, entry->tally);
        if (row->last_entry != entry_id)
            tally_add(&row->total, entry->tally);
        row->last_entry = entry_id;
    }
    return NULL;
}

uint64_t table_row_weight(const struct view *view, const struct table_row *row)
{
    return view->options.totals == PEVKIT_TOTALS_FIRST ? row->total.weight : row->self.weight;
}

static int compare_rows(const void *a, const void *b, void *view)
{
    const struct table_row *first = a;
    const struct table_row *second = b;
    return COMPARE(table_row_weight(view, second), table_row_weight(view, first))
               ?: COMPARE(second->total.weight, first->total.weight)
               ?: COMPARE(first->frame_group, second->frame_group)
               ?: COMPARE(first->thread_group, second->thread_group);
}

struct pevkit_error *table_build(struct table *table, const struct view *view,
                                 const struct sort_keys *keys)
{
    AUTO(grouping) struct grouping threads = {0};
    AUTO(grouping) struct grouping frames = {0};
    TRY(group_threads(&threads, view->profile, keys));
    TRY(group_frames(&frames, view->profile, keys));
    view_for_each_entry(entry, view)
        TRY(add_entry(table, view->profile, entry, &threads, &frames));
    hash_map_deinit(&table->rows.ids);
    if (table->rows.count)
        qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items, compare_rows,
                (void *)view);
    return NULL;
}

void table_deinit(struct table *table)
{
    interned_deinit(&table->rows);
}
