/*
 * A sample that carries counter values (perf's `:S`) stands for one sample of each event that it
 * reads, whose period is how much that event has counted since the last.
 */
#pragma once

#include "base/cursor.h"
#include "base/hash_map.h"
#include "record/decoder.h"

/* All zeros has nothing to give. */
struct group_samples {
    struct cursor unread;
    size_t words_after_id;
    size_t words_before_id;
    bool counts_by_thread;
    struct hash_map last_values;
};

void group_samples_deinit(struct group_samples *group);

/* Says whether the record is such a sample, and if so starts on its values. */
bool group_samples_begin(struct group_samples *group, const struct pevkit_record *record);

/* Turns that same record into the sample of the next event that has counted anything. */
MUST_USE struct pevkit_error *group_samples_next(struct group_samples *group,
                                                 const struct record_decoder *decoder,
                                                 struct pevkit_record *record, bool *found);
