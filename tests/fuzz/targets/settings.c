/* Expectation files, baselines and summaries of regions. No command in them is ever run. */
#include "fuzz/targets.h"

#include "audit/expectation.h"
#include "cli/compare/baseline.h"
#include "cli/compare/region_totals.h"
#include "cli/compare/report.h"

DEFINE_AUTO_POINTER(pevkit_expectation)

static struct pevkit_error *read_expectation(const char *path)
{
    AUTO(pevkit_expectation) struct pevkit_expectation *expectation = NULL;
    TRY(pevkit_expectation_create(path, &expectation));
    fprintf(fuzz_terminal(), "%d", pevkit_expectation_applies(expectation));
    vector_for_each(event, &expectation->events)
        for (size_t key = 0; key < MOST_KEYS; key++)
            choices_allow(&(*event)->values[key], 1);
    return NULL;
}

static struct pevkit_error *show(const struct results *results, const struct results *baseline)
{
    struct gate gate = {WALL_TIME, 5};
    struct gates gates = {{.items = &gate, .count = 1}};
    AUTO(analysis) struct analysis analysis = {results, baseline, &gates, .looks = 1};
    TRY(analysis_update(&analysis));
    comparison_print_text(fuzz_terminal(), &analysis);
    return comparison_print_json(fuzz_terminal(), &analysis, &(struct pevkit_notices){0});
}

static struct pevkit_error *read_baseline(const char *path)
{
    AUTO(results) struct results results = {0};
    TRY(baseline_read(path, &results));
    return show(&results, &results);
}

static struct pevkit_error *read_regions(int fd)
{
    AUTO(results) struct results results = {0};
    MUST(results_add_contender(&results, "program"));
    MUST(results_add(&results, results.contenders.items, WALL_TIME, UNIT_NS, 1));
    TRY(region_totals_take(fd, &results, results.contenders.items));
    results.contenders.items->runs++;
    return show(&results, NULL);
}

void fuzz_settings(const uint8_t *bytes, size_t size)
{
    struct fuzz_file file = fuzz_file_of(bytes, size);
    error_discard(read_expectation(file.path));
    error_discard(read_baseline(file.path));
    error_discard(read_regions(file.fd));
}
