#include "export/page_data.h"

#include "export/lanes.h"

enum {
    SLOT_COUNT = 1000
};

struct stretch {
    uint32_t entry;
    uint16_t first_slot;
    uint16_t slot_count;
    uint64_t weight;
};

struct entry_progress {
    uint32_t row;           /* among its event's entries */
    uint32_t newest_single; /* its latest stretch of one slot, plus 1 */
    uint64_t placed_weight;
};

struct page {
    const struct pevkit_profile *profile;
    struct lanes lanes; /* only surveyed */
    uint64_t slot_ns;
    VECTOR(struct entry_progress) entries;
    VECTOR(struct stretch) stretches;
    struct buffer numbers;
};

static void page_deinit(struct page *page)
{
    lanes_deinit(&page->lanes);
    vector_deinit(&page->entries);
    vector_deinit(&page->stretches);
    buffer_deinit(&page->numbers);
}

DEFINE_AUTO_VALUE(page)

static void put_number(struct page *page, uint64_t number)
{
    struct buffer *out = &page->numbers;
    if (out->capacity - out->size < 10 && !buffer_reserve(out, 10))
        return;
    for (; number >= 0x80; number >>= 7)
        out->bytes[out->size++] = (uint8_t)(number | 0x80);
    out->bytes[out->size++] = (uint8_t)number;
}

/* The numbers so far, as base64 without padding. */
static json_t *take_numbers(struct page *page)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = (page->numbers.size * 4 + 2) / 3;
    buffer_append_zeros(&page->numbers, 2);
    AUTO_FREE char *text = page->numbers.failed ? NULL : malloc(length + 4);
    const uint8_t *bytes = page->numbers.bytes;
    for (size_t at = 0; text && at < length; at += 4, bytes += 3) {
        uint32_t triple = (uint32_t)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        for (size_t i = 0; i < 4; i++)
            text[at + i] = digits[triple >> (18 - 6 * i) & 63];
    }
    page->numbers.size = 0;
    return text ? json_stringn_nocheck(text, length) : NULL;
}

static json_t *shown_text(const char *text)
{
    AUTO(buffer) struct buffer escaped = {0};
    text_append_escaped(&escaped, text);
    return json_string(buffer_text(&escaped));
}

static uint64_t start_of(const struct page *page, const struct profile_moment *moment)
{
    uint32_t thread = page->profile->entries.items[moment->entry].thread;
    return moment->start - lanes_origin(&page->lanes, page->profile, thread);
}

static struct pevkit_error *divide_time(struct page *page)
{
    TRY(lanes_survey(&page->lanes, page->profile));
    uint64_t span = 0;
    vector_for_each(moment, &page->profile->timeline)
        span = MAXIMUM(span, start_of(page, moment) + moment->duration);
    page->slot_ns = span / SLOT_COUNT + 1;
    return NULL;
}

static struct pevkit_error *add_stretch(struct page *page, uint32_t entry, uint64_t slot,
                                        uint64_t slot_count, uint64_t weight)
{
    struct entry_progress *progress = &page->entries.items[entry];
    progress->placed_weight += slot_count * weight;
    if (slot_count == 0 || weight == 0)
        return NULL;
    if (slot_count == 1 && progress->newest_single &&
        page->stretches.items[progress->newest_single - 1].first_slot == slot) {
        page->stretches.items[progress->newest_single - 1].weight += weight;
        return NULL;
    }
    if (slot_count == 1)
        progress->newest_single = (uint32_t)page->stretches.count + 1;
    return vector_push(&page->stretches, (struct stretch){progress->row, (uint16_t)slot,
                                                          (uint16_t)slot_count, weight});
}

static uint64_t weight_of_part(const struct profile_moment *moment, uint64_t nanoseconds)
{
    return (uint64_t)((unsigned __int128)moment->weight * nanoseconds / moment->duration);
}

static struct pevkit_error *place_moment(struct page *page, const struct profile_moment *moment)
{
    uint64_t start = start_of(page, moment);
    uint64_t first = MINIMUM(start / page->slot_ns, SLOT_COUNT - 1);
    uint64_t last = moment->duration ? (start + moment->duration) / page->slot_ns : first;
    if (last <= first || last >= SLOT_COUNT)
        return add_stretch(page, moment->entry, first, 1, moment->weight);
    uint64_t head = weight_of_part(moment, (first + 1) * page->slot_ns - start);
    uint64_t whole_slots = last - first - 1;
    uint64_t each = whole_slots ? weight_of_part(moment, page->slot_ns) : 0;
    TRY(add_stretch(page, moment->entry, first, 1, head));
    TRY(add_stretch(page, moment->entry, first + 1, whole_slots, each));
    return add_stretch(page, moment->entry, last, 1, moment->weight - head - whole_slots * each);
}

static struct pevkit_error *put_stretches(struct page *page, const struct view *view)
{
    const struct pevkit_profile *profile = page->profile;
    page->stretches.count = 0;
    vector_for_each(moment, &profile->timeline)
        if (profile->entries.items[moment->entry].event == view->event)
            TRY(place_moment(page, moment));
    /* Whatever has no time still counts in the graph and the table. */
    view_for_each_entry(entry, view) {
        uint32_t id = (uint32_t)(entry - profile->entries.items);
        uint64_t placed = page->entries.items[id].placed_weight;
        TRY(add_stretch(page, id, 0, placed < entry->tally.weight, entry->tally.weight - placed));
    }
    vector_for_each(stretch, &page->stretches) {
        put_number(page, stretch->entry);
        put_number(page, stretch->first_slot);
        put_number(page, stretch->slot_count);
        put_number(page, stretch->weight);
    }
    return NULL;
}

static struct pevkit_error *add_event(struct page *page, const struct view *view, json_t *events)
{
    uint32_t rows = 0;
    bool has_states = false;
    view_for_each_entry(entry, view) {
        enum stack_state state = profile_node_state(page->profile, entry->node);
        has_states |= state != STACK_RUNNING;
        page->entries.items[entry - page->profile->entries.items].row = rows++;
        put_number(page, page->lanes.last_names.items[entry->thread]);
        put_number(page, entry->node);
        put_number(page, state);
    }
    json_auto_t *entries = take_numbers(page);
    TRY(put_stretches(page, view));
    const struct profile_event *event = view_event(view);
    return json_push(events, json_pack("{so sb sb so so so sO so}", "name", shown_text(event->name),
                                       "isTime", event->weighs_time, "hasStates", has_states,
                                       "weight", json_count(event->kept.weight), "samples",
                                       json_count(event->kept.samples), "cutSamples",
                                       json_count(event->cut_samples), "entries", entries,
                                       "stretches", take_numbers(page)));
}

static struct pevkit_error *add_functions(struct pevkit_profile *profile, json_t *data)
{
    AUTO(string_table) struct string_table modules = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        const char *label;
        uint32_t module;
        TRY(profile_function_label(profile, id, &label));
        TRY(string_table_intern(
            &modules, function->module ? module_short_name(function->module) : "", &module));
        TRY(json_push(json_object_get(data, "names"), shown_text(label)));
        TRY(json_push(json_object_get(data, "kinds"), json_integer(function->kind)));
        TRY(json_push(json_object_get(data, "functionModules"), json_integer(module)));
    }
    vector_for_each(module, &modules.strings)
        TRY(json_push(json_object_get(data, "modules"), shown_text(*module)));
    return NULL;
}

static json_t *take_nodes(struct page *page)
{
    for (uint32_t node = 0; node < page->profile->nodes.count; node++) {
        uint32_t parent = page->profile->nodes.items[node].parent;
        put_number(page, parent == NO_ID ? 0 : node - parent);
        put_number(page, profile_node_frame(page->profile, node)->function);
    }
    return take_numbers(page);
}

struct pevkit_error *page_data_build(struct view *view, json_t **data)
{
    struct pevkit_profile *profile = view->profile;
    AUTO(page) struct page page = {.profile = profile};
    TRY(divide_time(&page));
    TRY(vector_extend_to(&page.entries, profile->entries.count));
    AUTO_FREE char *title = view_title(view);
    TRY_ALLOC(title);
    json_auto_t *built = json_pack(
        "{so si so so so so s[] s[] s[] s[] s[] s[] s[]}", "title", shown_text(title), "slotCount",
        SLOT_COUNT, "slotNs", json_count(page.slot_ns), "lost", json_count(profile->lost),
        "throttles", json_count(profile->throttles), "nodes", take_nodes(&page), "names", "kinds",
        "functionModules", "modules", "threads", "events", "notices");
    TRY_ALLOC(built);
    TRY(add_functions(profile, built));
    vector_for_each(thread, &profile->threads)
        TRY(json_push(json_object_get(built, "threads"),
                      json_pack("[oi]", shown_text(thread->name), (int)thread->tid)));
    view_for_each_event(view)
        TRY(add_event(&page, view, json_object_get(built, "events")));
    vector_for_each(notice, &profile->notices.list)
        TRY(json_push(json_object_get(built, "notices"), shown_text(notice->text)));
    *data = TAKE(built);
    return NULL;
}
