/*
 * An access that touches several slots gives a sample from each. They follow one another in their
 * thread, come from different slots, and have all their registers equal.
 */
#include "record/layout.h"
#include "session/event_list.h"
#include "watch/sampled.h"

struct fired_range {
    struct sampled_range *range;
    uint32_t slots;
    bool is_counted;
};

/* A thread's latest access. */
struct open_access {
    struct buffer bytes;
    struct pevkit_record sample; /* its first, which points into `bytes` */
    struct fired_range fired[MOST_SLOTS];
    size_t fired_count;
};

static struct pevkit_error *count_hit(const struct sampled_range *range, uint32_t slots,
                                      const struct pevkit_record *sample)
{
    /* arm64 reports the instruction itself. */
#ifdef __aarch64__
    const bool is_past = false;
#else
    const bool is_past = range->plan.slots->access != PEVKIT_ACCESS_EXECUTE;
#endif
    return tally_add_hit(
        &(struct raw_hit){.watch = range->watch,
                          .sample = sample,
                          .is_past = is_past,
                          .may_not_read = slot_plan_saw_write(&range->plan, slots)});
}

/* Only a read watch must wait for the whole access: a later sample may show it to be a write. */
static struct pevkit_error *count_ranges(struct open_access *access, bool is_whole)
{
    for (struct fired_range *fired = access->fired; fired < access->fired + access->fired_count;
         fired++) {
        if (fired->is_counted || (!is_whole && slot_plan_saw_write(&fired->range->plan, ~0U)))
            continue;
        fired->is_counted = true;
        TRY(count_hit(fired->range, fired->slots, &access->sample));
    }
    return NULL;
}

static struct pevkit_error *count_access(struct open_access *access)
{
    return count_ranges(access, true);
}

static bool has_same_registers(const struct pevkit_record *a, const struct pevkit_record *b)
{
    const uint64_t *first = a->sample.user_registers;
    const uint64_t *second = b->sample.user_registers;
    size_t size = count_bits(a->event->attr->sample_regs_user) * sizeof *first;
    return a->sample.ip == b->sample.ip &&
           (first && second ? memcmp(first, second, size) == 0 : first == second);
}

/* False if the sample belongs to another access. */
static bool join(struct open_access *access, struct sampled_range *range, uint32_t slot_bit,
                 const struct pevkit_record *sample)
{
    if (!access->fired_count || !has_same_registers(&access->sample, sample))
        return false;
    size_t i = 0;
    while (i < access->fired_count && access->fired[i].range != range)
        i++;
    if (i == MOST_SLOTS || (i < access->fired_count && access->fired[i].slots & slot_bit))
        return false;
    if (i == access->fired_count)
        access->fired[access->fired_count++] = (struct fired_range){.range = range};
    access->fired[i].slots |= slot_bit;
    return true;
}

static struct pevkit_error *begin_access(struct pevkit_watcher *watcher, struct open_access *access,
                                         struct sampled_range *range, uint32_t slot_bit,
                                         const struct pevkit_record *sample)
{
    access->fired_count = access->bytes.size = 0;
    buffer_append(&access->bytes, sample->bytes, sample->bytes->size);
    TRY(buffer_status(&access->bytes));
    TRY(record_decode(watcher->list->decoder, (const void *)access->bytes.bytes, &access->sample));
    access->fired[access->fired_count++] = (struct fired_range){range, slot_bit, false};
    return count_ranges(access, false);
}

static struct pevkit_error *take_sample(struct pevkit_watcher *watcher, struct open_access *access,
                                        const struct pevkit_record *sample)
{
    pthread_mutex_lock(&watcher->lock);
    const struct hash_entry *entry = hash_map_find(&watcher->slots_by_id, sample->id);
    struct sampled_range *range = entry ? watcher->sampled.items[entry->value / MOST_SLOTS] : NULL;
    size_t slot = entry ? entry->value % MOST_SLOTS : 0;
    pthread_mutex_unlock(&watcher->lock);
    if (!range)
        return NULL;
    range->counts[slot].seen++;
    if (access && join(access, range, 1U << slot, sample))
        return count_ranges(access, false);
    if (access)
        TRY(count_access(access));
    if (!access && range->plan.count == 1)
        return count_hit(range, 1, sample);
    if (!access) {
        AUTO_FREE struct open_access *created = calloc(1, sizeof *created);
        TRY_ALLOC(created);
        TRY(hash_map_put_pointer(&watcher->open_accesses, sample->tid, created));
        access = TAKE(created);
    }
    return begin_access(watcher, access, range, 1U << slot, sample);
}

static void destroy_access(struct open_access *access)
{
    buffer_deinit(&access->bytes);
    free(access);
}

struct pevkit_error *joining_take(struct pevkit_watcher *watcher,
                                  const struct pevkit_record *record)
{
    struct open_access *access = hash_map_find_pointer(&watcher->open_accesses, record->tid);
    if (record->type == PERF_RECORD_SAMPLE)
        return take_sample(watcher, access, record);
    if (!access || record->type == PERF_RECORD_LOST)
        return NULL;
    /* Its stack must be unwound before an exit or exec takes the mappings away. */
    TRY(count_access(access));
    hash_map_remove(&watcher->open_accesses, record->tid);
    destroy_access(access);
    return NULL;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((*(struct open_access *const *)a)->sample.time,
                   (*(struct open_access *const *)b)->sample.time);
}

struct pevkit_error *joining_flush(struct pevkit_watcher *watcher, uint64_t time)
{
    AUTO_VECTOR VECTOR(struct open_access *) ripe = {0};
    hash_map_for_each(entry, &watcher->open_accesses) {
        struct open_access *access = entry->pointer;
        if (access->sample.time < time)
            TRY(vector_push(&ripe, access));
    }
    vector_sort(&ripe, compare_times);
    vector_for_each(access, &ripe)
        TRY(count_access(*access));
    return NULL;
}

void joining_deinit(struct pevkit_watcher *watcher)
{
    hash_map_for_each(entry, &watcher->open_accesses)
        destroy_access(entry->pointer);
    hash_map_deinit(&watcher->open_accesses);
}
