/* What stat's options ask for. */
#pragma once

#include "cli/options.h"
#include <pevkit.h>

enum stat_format {
    STAT_TEXT,
    STAT_JSON,
    STAT_PERF_CSV,
    STAT_PERF_JSON
};

#define DELAY_UNTIL_ENABLED UINT64_MAX

struct stat_settings {
    struct pevkit_target target;
    struct text_list event_lists;
    unsigned detail;
    bool no_events;
    bool per_cpu;
    bool per_thread;
    uint64_t runs; /* 0 for no end */
    uint64_t delay_ns;
    uint64_t interval_ns;
    uint64_t interval_limit;
    const char *control;
    enum stat_format format;
    const char *separator;
    const char *output_path;
    bool append;
};

static inline bool stat_measures_tasks(const struct stat_settings *settings)
{
    return settings->target.pid_count || settings->target.tid_count;
}

static inline bool stat_measures_cpus(const struct stat_settings *settings)
{
    const struct pevkit_target *target = &settings->target;
    return !stat_measures_tasks(settings) && (target->all_cpus || target->cpus || target->cgroup);
}
