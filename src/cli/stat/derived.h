/* The figure beside a count: instructions per cycle, a miss rate, CPUs used, or a rate. */
#pragma once

#include "cli/stat/table.h"

struct derived {
    const char *unit; /* in perf's words; NULL if there is no figure */
    double value;
    bool is_percent;
    int decimals;
};

/* There is none unless all its inputs were counted, and in the same modes. */
struct derived derive(const struct stat_table *table, size_t part, size_t event);
