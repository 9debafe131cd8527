/* Derived figures from made-up counts, since no test machine has cache or branch events. */
#include "cli/stat/derived.h"
#include "event/parser.h"
#include "support/test.h"
#include <math.h>

#define NOT_COUNTED UINT64_MAX

/* The figure of the last event. */
static struct derived derive_last(const char *names, const uint64_t *counts)
{
    AUTO(event_specs) struct event_specs specs = {0};
    assert_ok(event_parse(names, &specs));
    struct table_event events[4];
    struct cell cells[4];
    size_t count = specs.list.count;
    for (size_t i = 0; i < count; i++) {
        events[i] = (struct table_event){.unit = "", .attr = specs.list.items[i].attr};
        cells[i] =
            (struct cell){.state = counts[i] == NOT_COUNTED ? PEVKIT_NOT_COUNTED : PEVKIT_EXACT,
                          .count.mean = (long double)counts[i]};
    }
    struct stat_table table = {
        .events = {events, count}, .cells = cells, .times.counting_ns.mean = 1000};
    return derive(&table, 0, count - 1);
}

TEST(each_figure_has_its_own_inputs)
{
    static const struct {
        const char *names;
        uint64_t counts[4];
        double value;
        const char *unit;
    } cases[] = {
        {"branches,branch-misses", {200, 5}, 2.5, "of all branches"},
        {"cache-references,cache-misses", {200, 50}, 25, "of all cache refs"},
        {"L1-dcache-loads,LLC-loads,L1-dcache-load-misses",
         {400, 20, 4},
         1,
         "of all L1-dcache accesses"},
        {"LLC-loads,L1-dcache-loads,LLC-load-misses", {20, 400, 4}, 20, "of all LL-cache accesses"},
        {"cycles:u,cycles:k,instructions:u", {100, 7, 250}, 2.5, "insn per cycle"},
        {"cycles,instructions,cycles,instructions", {1, 1, 100, 50}, 0.5, "insn per cycle"},
        {"task-clock", {1500}, 1.5, "CPUs utilized"},
        {"task-clock,cycles", {1000, 3000}, 3, "GHz"},
        {"task-clock,cycles:u", {1000, 3000}, 3, "G/sec"},
        {"task-clock,page-faults", {1000000, 4}, 4, "K/sec"},
        {"branches,branch-misses", {NOT_COUNTED, 5}, 0, NULL},
        {"branches,branch-misses", {200, NOT_COUNTED}, 0, NULL},
        {"branches,branch-misses", {0, 0}, 0, NULL},
        {"cycles:k,instructions:u", {100, 250}, 0, NULL},
        {"task-clock,page-faults", {NOT_COUNTED, 4}, 0, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct derived found = derive_last(cases[i].names, cases[i].counts);
        assert_string_equal(found.unit ?: "", cases[i].unit ?: "");
        assert_true(fabs(found.value - cases[i].value) < 1e-9);
    }
}

TEST_MAIN(CASE(each_figure_has_its_own_inputs))
