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
    vector_deinit(&lanes->last_names);
}

static void note_time(struct lanes *lanes, const struct pevkit_profile *profile, uint32_t thread,
                      uint64_t time)
{
    struct thread_key key = profile_thread_key(profile, &profile->threads.items[thread]);
    uint64_t *origin = &lanes->origins.items[key.capture];
    *origin = MINIMUM(*origin, time);
}

static struct pevkit_error *find_last_names(struct lanes *lanes,
                                            const struct pevkit_profile *profile)
{
    AUTO(hash_map) struct hash_map last = {0};
    TRY(vector_extend_to(&lanes->last_names, profile->threads.count));
    for (size_t id = profile->threads.count; id-- > 0;) {
        struct thread_key key = profile_thread_key(profile, &profile->threads.items[id]);
        struct hash_entry *entry;
        TRY(hash_map_entry(&last, hash_key_pair(key.capture, key.thread), &entry));
        entry->value = entry->value ?: id + 1;
        lanes->last_names.items[id] = (uint32_t)entry->value - 1;
    }
    return NULL;
}

struct pevkit_error *lanes_survey(struct lanes *lanes, const struct pevkit_profile *profile)
{
    while (lanes->origins.count < profile->source_count)
        TRY(vector_push(&lanes->origins, UINT64_MAX));
    vector_for_each(moment, &profile->timeline)
        note_time(lanes, profile, profile->entries.items[moment->entry].thread, moment->start);
    vector_for_each(interval, &profile->wall.intervals)
        note_time(lanes, profile, interval->thread, interval->start);
    return find_last_names(lanes, profile);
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
    TRY(lanes_survey(lanes, profile));
    AUTO(hash_map) struct hash_map places = {0};
    vector_for_each(moment, &profile->timeline) {
        const struct profile_entry *entry = &profile->entries.items[moment->entry];
        if (entry->event != view->event)
            continue;
        uint32_t thread = lanes->last_names.items[entry->thread];
        struct hash_entry *place;
        TRY(hash_map_entry(&places, thread, &place));
        place->value = place->value ?: lanes->list.count + 1;
        TRY(vector_extend_to(&lanes->list, place->value));
        struct lane *lane = &lanes->list.items[place->value - 1];
        lane->thread = thread;
        TRY(vector_push(&lane->moments, moment));
    }
    vector_for_each(lane, &lanes->list)
        vector_sort(&lane->moments, compare_starts);
    lanes->sample_ns = usual_gap(lanes, view->event != NO_ID && view_event(view)->weighs_time);
    return NULL;
}
