/* Expectation files, baselines and summaries of regions. No command in them is ever run. */
#include "fuzz/targets.h"

#include "audit/audit.h"
#include "cli/compare/baseline.h"
#include "cli/compare/region_totals.h"
#include "cli/compare/report.h"

DEFINE_AUTO_POINTER(pevkit_expectation)

/* Against a group of two, a sampled event on two CPUs, and a refusal. */
static struct pevkit_error *match(const struct pevkit_expectation *expectation)
{
    static const struct perf_event_attr attrs[] = {
        {PERF_TYPE_SOFTWARE, sizeof *attrs, PERF_COUNT_SW_TASK_CLOCK, .disabled = 1},
        {PERF_TYPE_SOFTWARE, sizeof *attrs, PERF_COUNT_SW_PAGE_FAULTS},
        {PERF_TYPE_HARDWARE, sizeof *attrs, .sample_period = 1000}};
    struct logged_open opens[5];
    struct logged_open *list[COUNT_OF(opens)];
    for (int i = 0; i < (int)COUNT_OF(opens); i++) {
        list[i] = &opens[i];
        opens[i] = (struct logged_open){
            .open = {.call = {.attr = &attrs[MINIMUM(i, 2)], .cpu = i < 2 ? -1 : i - 2},
                     .result = i < 4 ? PEVKIT_OPEN_ACCEPTED : PEVKIT_OPEN_REFUSED,
                     .fd = 3 + i,
                     .name = "opened",
                     .leader = i == 1 ? &opens[0].open : NULL,
                     .original = &opens[MINIMUM(i, 2)].open}};
    }
    struct pevkit_audit audit = {.log.list = {.items = list, .count = COUNT_OF(list)},
                                 .finds_probes = true,
                                 .has_finished = true};
    enum pevkit_verdict verdict;
    AUTO_FREE char *reasons = NULL;
    TRY(pevkit_expectation_check(expectation, &audit, &verdict, &reasons));
    if ((verdict == PEVKIT_VERDICT_HOLDS) != (*reasons == 0))
        abort();
    fputs(reasons, fuzz_terminal());
    return NULL;
}

static struct pevkit_error *read_expectation(const char *path)
{
    AUTO(pevkit_expectation) struct pevkit_expectation *expectation = NULL;
    TRY(pevkit_expectation_create(path, &expectation));
    fprintf(fuzz_terminal(), "%d", pevkit_expectation_applies(expectation));
    return match(expectation);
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
    bool has_bases = fuzz_fill_folder("expected", cursor_over(bytes, size));
    error_discard(read_expectation(has_bases ? "expected/data" : file.path));
    error_discard(read_baseline(file.path));
    error_discard(read_regions(file.fd));
}
