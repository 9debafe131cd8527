/* Which samples a profile or a script keeps. All zeros keeps every one. */
#pragma once

#include "base/string_table.h"
#include "profile/tracker.h"
#include <pevkit/profile.h>

struct name_list {
    VECTOR(const char *) list;
};

/* Nanoseconds, or billionths of the recording's span. Both ends are inside. */
struct time_range {
    uint64_t start;
    uint64_t stop;
};

struct sample_filter {
    struct hash_map pids;
    struct hash_map tids;
    struct name_list thread_names;
    struct name_list modules;
    struct name_list functions;
    VECTOR(struct time_range) times;
    bool times_are_shares;
    struct time_range span; /* of the recording being read, if the times are shares */
    struct string_table strings;
};

MUST_USE struct pevkit_error *sample_filter_init(struct sample_filter *filter,
                                                 const struct pevkit_sample_options *options);
void sample_filter_deinit(struct sample_filter *filter);

bool sample_filter_keeps_time(const struct sample_filter *filter, uint64_t time);
/* How much of the time from `start` to `end` is kept. */
uint64_t sample_filter_time_within(const struct sample_filter *filter, uint64_t start,
                                   uint64_t end);
bool sample_filter_keeps_thread(const struct sample_filter *filter,
                                const struct thread_identity *thread);
bool sample_filter_keeps_module(const struct sample_filter *filter,
                                const struct sample_stack *stack);

bool name_list_has(const struct name_list *names, const char *name);

/* The last part of a module's path. */
const char *module_short_name(const char *path);
