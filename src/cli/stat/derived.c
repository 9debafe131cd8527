#include "cli/stat/derived.h"

#include "base/clock.h"

struct ratio_rule {
    uint32_t type;
    uint64_t config;
    uint64_t divisor_config;
    const char *unit;
};

#define HARDWARE(event, divisor) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, PERF_COUNT_HW_##divisor
#define LOAD_MISSES(cache)                                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16,       \
        PERF_COUNT_HW_CACHE_##cache

static const struct ratio_rule ratio_rules[] = {
    {HARDWARE(INSTRUCTIONS, CPU_CYCLES), "insn per cycle"},
    {HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS), "of all branches"},
    {HARDWARE(CACHE_MISSES, CACHE_REFERENCES), "of all cache refs"},
    {HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES), "frontend cycles idle"},
    {HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES), "backend cycles idle"},
    {LOAD_MISSES(L1D), "of all L1-dcache accesses"},
    {LOAD_MISSES(L1I), "of all L1-icache accesses"},
    {LOAD_MISSES(LL), "of all LL-cache accesses"},
    {LOAD_MISSES(DTLB), "of all dTLB cache accesses"},
    {LOAD_MISSES(ITLB), "of all iTLB cache accesses"},
};

static bool is_generic(const struct table_event *event, uint32_t type, uint64_t config)
{
    return event->source == SOURCE_SET && event->attr.type == type &&
           (event->attr.config & PERF_HW_EVENT_MASK) == config;
}

static bool same_scope(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->config >> PERF_PMU_TYPE_SHIFT == b->config >> PERF_PMU_TYPE_SHIFT &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_hv == b->exclude_hv && a->exclude_idle == b->exclude_idle &&
           a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest;
}

/* 0 if it was not counted. */
static double count_of(const struct stat_table *table, size_t part, size_t event)
{
    const struct cell *cell = stat_table_cell(table, part, event);
    return cell_is_counted(cell) ? (double)cell->count.mean : 0;
}

/* The nearest one serves, since that is the one in the same group. */
static double find_divisor(const struct stat_table *table, size_t part, size_t event,
                           const struct ratio_rule *rule)
{
    const struct table_event *events = table->events.items;
    for (size_t step = 1; step < 2 * table->events.count; step++) {
        size_t other = step % 2 ? event - (step + 1) / 2 : event + step / 2;
        if (other < table->events.count &&
            is_generic(&events[other], rule->type, rule->divisor_config) &&
            same_scope(&events[other].attr, &events[event].attr) &&
            count_of(table, part, other) > 0)
            return count_of(table, part, other);
    }
    return 0;
}

static double find_clock_ns(const struct stat_table *table, size_t part)
{
    for (size_t i = 0; i < table->events.count; i++)
        if (event_is_clock(&table->events.items[i]))
            return count_of(table, part, i);
    return 0;
}

static struct derived rate(double per_second)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t unit = 0;
    for (; per_second >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        per_second /= 1000;
    return (struct derived){units[unit], per_second, .decimals = 3};
}

struct derived derive(const struct stat_table *table, size_t part, size_t event)
{
    const struct table_event *counted = &table->events.items[event];
    if (counted->source != SOURCE_SET || !cell_is_counted(stat_table_cell(table, part, event)))
        return (struct derived){0};
    double count = count_of(table, part, event);
    double wall_ns = (double)table->times.counting_ns.mean;
    if (event_is_clock(counted) && wall_ns > 0)
        return (struct derived){"CPUs utilized", count / wall_ns, .decimals = 3};
    for (const struct ratio_rule *rule = ratio_rules; rule < ratio_rules + COUNT_OF(ratio_rules);
         rule++) {
        if (!is_generic(counted, rule->type, rule->config))
            continue;
        double divisor = find_divisor(table, part, event, rule);
        bool is_percent = rule != ratio_rules;
        if (divisor > 0)
            return (struct derived){rule->unit, count / divisor * (is_percent ? 100 : 1),
                                    is_percent, 2};
    }
    double clock_ns = *counted->unit ? 0 : find_clock_ns(table, part);
    if (clock_ns == 0)
        return (struct derived){0};
    /* The clock runs in both modes, so the cycles of one mode give no frequency. */
    if (is_generic(counted, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) &&
        !counted->attr.exclude_user && !counted->attr.exclude_kernel)
        return (struct derived){"GHz", count / clock_ns, .decimals = 3};
    return rate(count / clock_ns * NS_PER_SECOND);
}
