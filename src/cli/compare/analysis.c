#include "cli/compare/analysis.h"

#include "base/text.h"
#include <math.h>

void analysis_deinit(struct analysis *analysis)
{
    free(TAKE(analysis->findings));
    vector_deinit(&analysis->judgements);
}

const struct contender *analysis_reference(const struct analysis *analysis, size_t contender)
{
    const struct contender *contenders = analysis->results->contenders.items;
    const struct results *baseline = analysis->baseline;
    if (!baseline)
        return contender ? &contenders[0] : NULL;
    vector_for_each(saved, &baseline->contenders)
        if (baseline->contenders.count == 1 || text_equal(saved->text, contenders[contender].text))
            return saved;
    return NULL;
}

/* Gives the number of comparisons. */
static size_t pair_series(struct analysis *analysis)
{
    const struct results *results = analysis->results;
    size_t comparisons = 0;
    for (size_t contender = 0; contender < results->contenders.count; contender++) {
        const struct contender *reference = analysis_reference(analysis, contender);
        for (size_t metric = 0; metric < results_metric_count(results); metric++) {
            struct finding *finding = analysis_finding(analysis, contender, metric);
            finding->series = contender_series(&results->contenders.items[contender], metric);
            if (!finding->series || !reference)
                continue;
            finding->reference = contender_series(
                reference,
                analysis->baseline
                    ? results_find_metric(analysis->baseline, results_metric_name(results, metric))
                    : metric);
            if (finding->reference &&
                finding->reference->is_user_only != finding->series->is_user_only) {
                finding->reference = NULL;
                finding->has_other_modes = true;
            }
            comparisons += finding->reference != NULL;
        }
    }
    return comparisons;
}

static struct sample sample_of(const struct series *series)
{
    return (struct sample){series->values.items, series->values.count};
}

static struct pevkit_error *examine(const struct analysis *analysis, struct finding *finding)
{
    if (finding->series)
        TRY(median_interval(sample_of(finding->series), FAMILY_RISK, &finding->median));
    if (!finding->reference)
        return NULL;
    TRY(median_interval(sample_of(finding->reference), FAMILY_RISK, &finding->reference_median));
    struct interval *ratio = &finding->ratio;
    TRY((analysis->baseline ? unpaired_ratio : paired_ratio)(
        sample_of(finding->reference), sample_of(finding->series), analysis->risk, ratio));
    /* The truth behind an upper bound may be as low as 0. */
    if (finding->series->is_bound)
        ratio->low = 0;
    if (finding->reference->is_bound)
        ratio->high = INFINITY;
    if (!ratio->known)
        finding->verdict = VERDICT_TOO_FEW_RUNS;
    else if (ratio->low > 1 || ratio->high < 1)
        finding->verdict = ratio->low > 1 ? VERDICT_HIGHER : VERDICT_LOWER;
    else if (finding->series->is_bound || finding->reference->is_bound)
        finding->verdict = VERDICT_TOO_SMALL;
    else
        finding->verdict = VERDICT_NOISE;
    return NULL;
}

static size_t metric_of_gate(const struct results *results, const struct gate *gate)
{
    size_t metric = results_find_metric(results, gate->metric);
    for (size_t i = 0; metric == SIZE_MAX && i < results_metric_count(results); i++)
        if (gate_names_fallback(gate, results_metric_name(results, i)))
            metric = i;
    return metric;
}

static struct pevkit_error *judge(struct analysis *analysis, const struct gate *gate)
{
    size_t metric = metric_of_gate(analysis->results, gate);
    for (size_t i = analysis->baseline ? 0 : 1; i < analysis->results->contenders.count; i++) {
        struct judgement judgement = {gate, i, .outcome = GATE_NOT_COUNTED};
        if (metric != SIZE_MAX)
            judgement.finding = analysis_finding(analysis, i, metric);
        if (judgement.finding && judgement.finding->reference)
            judgement.outcome = gate_judge(gate, &judgement.finding->ratio);
        TRY(vector_push(&analysis->judgements, judgement));
    }
    return NULL;
}

struct pevkit_error *analysis_update(struct analysis *analysis)
{
    analysis_deinit(analysis);
    size_t count = analysis->results->contenders.count * results_metric_count(analysis->results);
    TRY_ALLOC(analysis->findings = calloc(count, sizeof *analysis->findings));
    size_t comparisons = pair_series(analysis);
    analysis->risk = FAMILY_RISK / (double)(MAXIMUM(comparisons, 1) * analysis->looks);
    for (size_t i = 0; i < count; i++)
        TRY(examine(analysis, &analysis->findings[i]));
    vector_for_each(gate, &analysis->gates->list)
        TRY(judge(analysis, gate));
    return NULL;
}

enum gate_outcome analysis_worst_outcome(const struct analysis *analysis)
{
    enum gate_outcome worst = GATE_HOLDS;
    vector_for_each(judgement, &analysis->judgements)
        worst = MAXIMUM(worst, judgement->outcome);
    return worst;
}
