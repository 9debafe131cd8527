#include "perfdata/group_samples.h"

#include "perfdata/input_limits.h"
#include "record/layout.h"

void group_samples_deinit(struct group_samples *group)
{
    hash_map_deinit(&group->last_values);
}

bool group_samples_begin(struct group_samples *group, const struct pevkit_record *record)
{
    if (record->type != PERF_RECORD_SAMPLE || !record->sample.read_values || !record->event)
        return false;
    uint64_t format = record->event->attr->read_format;
    if (!(format & PERF_FORMAT_ID))
        return false;
    size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    group->unread =
        cursor_over(record->sample.read_values, record->sample.read_value_count * sizeof(uint64_t));
    if (format & PERF_FORMAT_GROUP)
        cursor_take_array(&group->unread, 1 + times, sizeof(uint64_t));
    group->words_before_id = format & PERF_FORMAT_GROUP ? 0 : times;
    group->words_after_id = count_bits(format & PERF_FORMAT_LOST);
    group->counts_by_thread = record->event->attr->inherit;
    return true;
}

struct pevkit_error *group_samples_next(struct group_samples *group,
                                        const struct record_decoder *decoder,
                                        struct pevkit_record *record, bool *found)
{
    for (*found = false; !*found && group->unread.remaining;) {
        uint64_t value = cursor_u64(&group->unread);
        cursor_take_array(&group->unread, group->words_before_id, sizeof(uint64_t));
        record->id = cursor_u64(&group->unread);
        cursor_take_array(&group->unread, group->words_after_id, sizeof(uint64_t));
        record->event = record_decoder_find_event(decoder, record->id);
        if (!record->event)
            continue;
        if (group->last_values.count > ID_LIMIT)
            return error_new(PEVKIT_ERROR_LIMIT, "its samples read more than %d counters",
                             ID_LIMIT);
        uint64_t thread = group->counts_by_thread ? record->tid : 0;
        struct hash_entry *last;
        TRY(hash_map_entry(&group->last_values, record->id ^ thread << 40, &last));
        /* A value falls when a new thread has the number of an old one. */
        record->sample.period = value >= last->value ? value - last->value : value;
        last->value = value;
        *found = record->sample.period > 0;
    }
    return NULL;
}
