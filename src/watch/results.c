/* Naming the counted stacks, and grouping them by line. */
#include "base/text.h"
#include "watch/watcher.h"

static struct pevkit_error *add_frame(struct hit_tally *tally, const struct site *site,
                                      uint32_t index, struct buffer *frames)
{
    const struct source_frame *source = &tally->sites.sources.items[site->first_source + index];
    struct pevkit_watch_frame frame = {
        .file = source->file,
        .line = source->line,
        .module = site->location.module ? site->location.module->path : NULL,
        .offset = site->location.offset,
        .inlined = index + 1 < site->source_count,
    };
    if (source->function)
        TRY(symbolizer_demangle(tally->sites.symbolizer, source->function, &frame.function));
    buffer_append(frames, &frame, sizeof frame);
    return buffer_status(frames);
}

struct pevkit_error *results_name_stack(struct pevkit_watch *watch, struct counted_stack *stack)
{
    if (stack->named.frames)
        return NULL;
    struct hit_tally *tally = &watch->watcher->tally;
    AUTO(buffer) struct buffer frames = {0};
    for (uint32_t node = stack->node; node != NO_ID; node = tally->nodes.items[node].parent) {
        TRY(site_table_name(&tally->sites, tally->nodes.items[node].site));
        const struct site *site = &tally->sites.sites.items[tally->nodes.items[node].site];
        /* A watched function may start with code that was inlined in it. */
        bool host_only = node == stack->node && watch->result.access == PEVKIT_ACCESS_EXECUTE;
        for (uint32_t i = host_only ? site->source_count - 1 : 0; i < site->source_count; i++)
            TRY(add_frame(tally, site, i, &frames));
    }
    TRY_ALLOC(stack->named.frames = arena_copy(&tally->arena, frames.bytes, frames.size));
    stack->named.frame_count = frames.size / sizeof *stack->named.frames;
    return NULL;
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

/* Without a line, the address tells two places apart, where a file gives it a meaning. */
static int compare_frames(const struct pevkit_watch_frame *a, const struct pevkit_watch_frame *b)
{
    return compare_texts(a->function, b->function)
               ?: compare_texts(a->file, b->file)
               ?: COMPARE(a->line, b->line)
               ?: compare_texts(a->module, b->module)
               ?: (a->line || (a->function && a->module[0] == '[') ? 0 : COMPARE(a->offset, b->offset));
}

static int compare_by_frames(const void *first, const void *second)
{
    const struct pevkit_watch_stack *a = first;
    const struct pevkit_watch_stack *b = second;
    for (size_t i = 0; i < a->frame_count && i < b->frame_count; i++) {
        int order = compare_frames(&a->frames[i], &b->frames[i]);
        if (order)
            return order;
    }
    return COMPARE(a->frame_count, b->frame_count) ?: COMPARE(a->cut, b->cut);
}

static int compare_by_addresses(const void *first, const void *second)
{
    const struct pevkit_watch_stack *a = first;
    const struct pevkit_watch_stack *b = second;
    int order = compare_by_frames(a, b);
    for (size_t i = 0; !order && i < a->frame_count; i++)
        order = COMPARE(a->frames[i].offset, b->frames[i].offset);
    return order;
}

static int compare_stacks_by_hits(const void *first, const void *second)
{
    const struct pevkit_watch_stack *a = first;
    const struct pevkit_watch_stack *b = second;
    return COMPARE(b->hits, a->hits) ?: compare_by_frames(a, b);
}

static int compare_sites_by_hits(const void *first, const void *second)
{
    const struct pevkit_watch_site *a = first;
    const struct pevkit_watch_site *b = second;
    return COMPARE(b->hits, a->hits) ?: compare_frames(a->frame, b->frame);
}

/* Sorts, and joins the stacks that differ only in addresses within their lines. */
static size_t join_stacks(struct pevkit_watch_stack *stacks, size_t count)
{
    qsort(stacks, count, sizeof *stacks, compare_by_addresses);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && compare_by_frames(&stacks[kept - 1], &stacks[i]) == 0)
            stacks[kept - 1].hits += stacks[i].hits;
        else
            stacks[kept++] = stacks[i];
    }
    return kept;
}

static struct pevkit_error *group_by_site(struct pevkit_watch *watch)
{
    struct arena *arena = &watch->watcher->tally.arena;
    size_t room = watch->tally.stacks.count + 1;
    struct pevkit_watch_stack *stacks = arena_allocate(arena, room * sizeof *stacks);
    struct pevkit_watch_site *sites = arena_allocate(arena, room * sizeof *sites);
    TRY_ALLOC(stacks && sites);
    size_t count = 0;
    hash_map_for_each(entry, &watch->tally.stacks) {
        struct counted_stack *stack = entry->pointer;
        TRY(results_name_stack(watch, stack));
        stacks[count++] = stack->named;
    }
    count = join_stacks(stacks, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct pevkit_watch_site site = {.frame = stacks[first].frames, .stacks = stacks + first};
        for (; end < count && compare_frames(stacks[end].frames, site.frame) == 0; end++)
            site.hits += stacks[end].hits;
        site.stack_count = end - first;
        qsort(stacks + first, site.stack_count, sizeof *stacks, compare_stacks_by_hits);
        sites[watch->result.site_count++] = site;
    }
    qsort(sites, watch->result.site_count, sizeof *sites, compare_sites_by_hits);
    watch->result.sites = sites;
    return NULL;
}

static void apply_loss(struct pevkit_watch *watch)
{
    struct pevkit_watch_result *result = &watch->result;
    const struct loss *loss = &watch->loss;
    result->lost = loss->samples;
    result->hits_at_most =
        watch->is_unbounded ? UINT64_MAX : result->hits + loss->missed_at_most + watch->unjudged;
    result->hits_without_values += watch->unjudged;
    if (!loss->samples)
        return;
    result->hits -= MINIMUM(loss->wrong_at_most, result->hits);
    if (!watch->watcher->condition)
        result->hits = MAXIMUM(result->hits, loss->floor);
}

static void explain_unset(struct pevkit_watch *watch)
{
    if (!watch->problem)
        watch->problem =
            error_new(PEVKIT_ERROR_NOT_FOUND, "the program ended before the watch could be set");
    watch->problem = error_with_context(watch->problem, "cannot watch '%s'", watch->text);
    watch->result.unset = watch->problem;
}

struct pevkit_error *results_finish(struct pevkit_watcher *watcher)
{
    vector_for_each(slot, &watcher->watches) {
        struct pevkit_watch *watch = *slot;
        if (!watch->was_set)
            explain_unset(watch);
        apply_loss(watch);
        if (watch->unjudged)
            TRY(notices_add(&watcher->notices, PEVKIT_NOTICE_INCOMPLETE,
                            "the condition could not be judged for %s of the hits on '%s', whose "
                            "values are unknown; those have no site%s",
                            text_of_count(watch->unjudged).text, watch->text,
                            watcher->options.stop ? ", and did not stop the program" : ""));
        watch->result.change_count = watch->tally.changes.count;
        TRY(group_by_site(watch));
    }
    if (watcher->tally.outgrown_copies)
        TRY(notices_add(&watcher->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s stacks are cut, with %s of each copied; a larger --stack-size or "
                        "ulimit -l, or --values, would keep more",
                        text_of_count(watcher->tally.outgrown_copies).text,
                        text_of_bytes(watcher->carrier->attr->sample_stack_user).text));
    return site_table_explain_missing(&watcher->tally.sites, &watcher->notices);
}

const struct pevkit_watch_result *pevkit_watch_result(const struct pevkit_watch *watch)
{
    return &watch->result;
}

const struct pevkit_watch_hit *pevkit_watcher_last_hit(const struct pevkit_watcher *watcher,
                                                       size_t age)
{
    const struct hit_tally *tally = &watcher->tally;
    if (!watcher->has_stopped || age >= tally->last_hit_count)
        return NULL;
    return &tally->last_hits[age];
}

static struct pevkit_error *format_value(const struct stored_change *change, const uint8_t *bytes,
                                         bool as_json, struct buffer *text)
{
    text->size = 0;
    if (!change->type) {
        buffer_append_text(text, as_json ? "\"" : "");
        for (size_t i = 0; i < change->value_size; i++)
            buffer_append_format(text, "%s%02x", i ? " " : "", bytes[i]);
        buffer_append_text(text, as_json ? "\"" : "");
    } else if (as_json) {
        json_t *value = value_to_json(change->type, bytes);
        AUTO_FREE char *dumped = json_serialize(value, JSON_ENCODE_ANY);
        json_decref(value);
        TRY_ALLOC(dumped);
        buffer_append_text(text, dumped);
    } else {
        value_append_text(change->type, bytes, text);
    }
    return buffer_status(text);
}

struct pevkit_error *pevkit_watch_change(struct pevkit_watch *watch, size_t index, bool as_json,
                                         struct pevkit_watch_change *change)
{
    struct watch_tally *tally = &watch->tally;
    if (index >= tally->changes.count)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' has no change %zu", watch->text, index);
    const struct change_entry *entry = &tally->changes.items[index];
    const struct stored_change *stored = (const void *)(tally->change_bytes.bytes + entry->offset);
    const uint8_t *old_bytes = (const uint8_t *)(stored + 1);
    const uint8_t *new_bytes = old_bytes + stored->value_size;
    TRY(results_name_stack(watch, entry->stack));
    TRY(format_value(stored, old_bytes, as_json, &tally->old_text));
    TRY(format_value(stored, new_bytes, as_json, &tally->new_text));
    *change = (struct pevkit_watch_change){
        .tid = entry->tid,
        .frame = entry->stack->named.frames,
        .part = (const char *)new_bytes + stored->value_size,
        .old_value = buffer_text(&tally->old_text),
        .new_value = buffer_text(&tally->new_text),
    };
    return NULL;
}
