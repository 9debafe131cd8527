#include "export/lanes.h"

#include "base/clock.h"

enum {
    GAPS_CONSIDERED = 2001
};

void lanes_deinit(struct lanes *lanes)
{
    vector_for_each(lane, &lanes->list)
        vector_deinit(&lane->moments);
    vector_deinit(&lanes->list);
    vector_deinit(&lanes->origins);
}

static void note_time(struct lanes *lanes, const struct pevkit_profile *profile, uint32_t thread,
                      uint64_t time)
{
    uint64_t *origin = &lanes->origins.items[profile->threads.items[thread].source];
    *origin = MINIMUM(*origin, time);
}

struct pevkit_error *lanes_find_origins(struct lanes *lanes, const struct pevkit_profile *profile)
{
    while (lanes->origins.count < profile->source_count)
        TRY(vector_push(&lanes->origins, UINT64_MAX));
    vector_for_each(moment, &profile->timeline)
        note_time(lanes, profile, profile->entries.items[moment->entry].thread, moment->start);
    vector_for_each(interval, &profile->wall.intervals)
        note_time(lanes, profile, interval->thread, interval->start);
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    const struct profile_moment *first = *(const struct profile_moment *const *)a;
    const struct profile_moment *second = *(const struct profile_moment *const *)b;
    return COMPARE(first->start, second->start) ?: COMPARE(first, second);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t usual_gap(const struct lanes *lanes, bool weighs_time)
{
    uint64_t gaps[GAPS_CONSIDERED];
    size_t count = 0;
    vector_for_each(lane, &lanes->list)
        for (size_t i = 0; i < lane->moments.count && count < COUNT_OF(gaps); i++) {
            const struct profile_moment *moment = lane->moments.items[i];
            if (!moment->duration && (weighs_time || i > 0))
                gaps[count++] = weighs_time ? moment->weight
                                            : moment->start - lane->moments.items[i - 1]->start;
        }
    qsort(gaps, count, sizeof *gaps, compare_numbers);
    return count && gaps[count / 2] ? gaps[count / 2] : NS_PER_MS;
}

struct pevkit_error *lanes_build(struct lanes *lanes, const struct view *view)
{
    const struct pevkit_profile *profile = view->profile;
    TRY(lanes_find_origins(lanes, profile));
    AUTO(hash_map) struct hash_map places = {0};
    vector_for_each(moment, &profile->timeline) {
        const struct profile_entry *entry = &profile->entries.items[moment->entry];
        if (entry->event != view->event)
            continue;
        const struct profile_thread *thread = &profile->threads.items[entry->thread];
        struct hash_entry *place;
        TRY(hash_map_entry(&places, hash_key_pair(thread->source, thread->serial), &place));
        place->value = place->value ?: lanes->list.count + 1;
        TRY(vector_extend_to(&lanes->list, place->value));
        struct lane *lane = &lanes->list.items[place->value - 1];
        lane->thread = MAXIMUM(lane->thread, entry->thread);
        TRY(vector_push(&lane->moments, moment));
    }
    vector_for_each(lane, &lanes->list)
        vector_sort(&lane->moments, compare_starts);
    lanes->sample_ns = usual_gap(lanes, view->event != NO_ID && view_event(view)->weighs_time);
    return NULL;
}
