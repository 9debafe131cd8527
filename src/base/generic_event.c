#include "base/generic_event.h"

#include "base/attributes.h"
#include <stdio.h>
#include <string.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event named_events[] = {
    {HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles", "core clock cycles"},
    {HARDWARE(INSTRUCTIONS), "instructions", NULL, "instructions retired"},
    {HARDWARE(CACHE_REFERENCES), "cache-references", NULL, "accesses, usually to the last cache"},
    {HARDWARE(CACHE_MISSES), "cache-misses", NULL, "misses, usually in the last cache"},
    {HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions", "branches retired"},
    {HARDWARE(BRANCH_MISSES), "branch-misses", NULL, "mispredicted branches"},
    {HARDWARE(BUS_CYCLES), "bus-cycles", NULL, "bus clock cycles"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
     "cycles stalled in fetch or decode"},
    {HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
     "cycles stalled in execution"},
    {HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL, "cycles at a constant rate"},
    {SOFTWARE(CPU_CLOCK), "cpu-clock", NULL, "nanoseconds on each CPU's timer"},
    {SOFTWARE(TASK_CLOCK), "task-clock", NULL, "nanoseconds that the task ran"},
    {SOFTWARE(PAGE_FAULTS), "page-faults", "faults", "page faults"},
    {SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs", "times that a task left a CPU"},
    {SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations", "moves to another CPU"},
    {SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL, "page faults that needed no I/O"},
    {SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL, "page faults that needed I/O"},
    {SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL, "unaligned accesses that trapped"},
    {SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL, "instructions the kernel emulated"},
    {SOFTWARE(DUMMY), "dummy", NULL, "counts nothing; carries other records"},
    {SOFTWARE(BPF_OUTPUT), "bpf-output", NULL, "carries the output of BPF programs"},
    {SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL, "switches to another cgroup's task"},
};

enum {
    SPELLINGS = 5,
    CACHES = PERF_COUNT_HW_CACHE_MAX,
    OPERATIONS = PERF_COUNT_HW_CACHE_OP_MAX,
    RESULTS = PERF_COUNT_HW_CACHE_RESULT_MAX
};

/* Rows are in the kernel's order, and the usual spelling comes first. */
static const char *const caches[CACHES][SPELLINGS] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static const char *const operations[OPERATIONS][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static const char *const results[RESULTS][SPELLINGS] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

static uint64_t cache_config(size_t cache, size_t operation, size_t result)
{
    return cache | operation << 8 | result << 16;
}

bool generic_event_at(size_t index, struct generic_event *event)
{
    if (index < COUNT_OF(named_events)) {
        *event = named_events[index];
        return true;
    }
    index -= COUNT_OF(named_events);
    size_t result = index % RESULTS;
    size_t operation = index / RESULTS % OPERATIONS;
    size_t cache = index / RESULTS / OPERATIONS;
    if (cache >= CACHES)
        return false;
    *event = (struct generic_event){.type = PERF_TYPE_HW_CACHE,
                                    .config = cache_config(cache, operation, result)};
    bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    snprintf(event->name, sizeof event->name, "%s-%s%s", caches[cache][0],
             operations[operation][misses ? 0 : 1], misses ? "-misses" : "");
    return true;
}

/* Steps over one spelling and its hyphen, and gives its row. */
static bool take_part(const char **name, const char *const (*rows)[SPELLINGS], size_t row_count,
                      size_t *row)
{
    for (size_t i = 0; i < row_count; i++) {
        for (const char *const *spelling = rows[i]; *spelling; spelling++) {
            size_t length = strlen(*spelling);
            if (strncasecmp(*name, *spelling, length) != 0)
                continue;
            const char *rest = *name + length;
            if (*rest && (*rest != '-' || !rest[1]))
                continue;
            *name = rest + (*rest == '-');
            *row = i;
            return true;
        }
    }
    return false;
}

static bool parse_cache_event(const char *name, struct perf_event_attr *attr)
{
    size_t cache;
    size_t operation = PERF_COUNT_HW_CACHE_OP_READ;
    size_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (!take_part(&name, caches, CACHES, &cache))
        return false;
    bool has_operation = take_part(&name, operations, OPERATIONS, &operation);
    if (take_part(&name, results, RESULTS, &result) && !has_operation)
        take_part(&name, operations, OPERATIONS, &operation);
    if (*name)
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = cache_config(cache, operation, result);
    return true;
}

bool generic_event_parse(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct generic_event *event = &named_events[i];
        if (strcasecmp(name, event->name) == 0 ||
            (event->alias && strcasecmp(name, event->alias) == 0)) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    return parse_cache_event(name, attr);
}

bool generic_event_of(const struct perf_event_attr *attr, struct generic_event *event)
{
    uint64_t config =
        attr_is_generic_hardware(attr) ? attr->config & PERF_HW_EVENT_MASK : attr->config;
    for (size_t i = 0; generic_event_at(i, event); i++)
        if (event->type == attr->type && event->config == config)
            return true;
    return false;
}
