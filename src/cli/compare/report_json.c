#include "base/json.h"
#include "cli/compare/report.h"

static json_t *describe_interval(struct interval interval)
{
    return json_pack("{so so so}", "estimate", json_amount(interval.estimate), "low",
                     interval.known ? json_amount(interval.low) : json_null(), "high",
                     interval.known ? json_amount(interval.high) : json_null());
}

static json_t *describe_change(const struct finding *finding)
{
    if (!finding || !finding->reference)
        return json_null();
    const struct interval *ratio = &finding->ratio;
    return describe_interval((struct interval){percent_change(ratio->estimate),
                                               percent_change(ratio->low),
                                               percent_change(ratio->high), ratio->known});
}

static json_t *describe_finding(const struct analysis *analysis, size_t contender, size_t metric)
{
    static const char *const verdicts[] = {[VERDICT_TOO_FEW_RUNS] = "too few runs",
                                           [VERDICT_TOO_SMALL] = "too small",
                                           [VERDICT_NOISE] = "noise",
                                           [VERDICT_LOWER] = "lower",
                                           [VERDICT_HIGHER] = "higher"};
    const struct finding *finding = analysis_finding(analysis, contender, metric);
    return json_pack(
        "{so so so sb so so ss?}", "name",
        json_text(results_metric_name(analysis->results, metric)), "unit",
        json_text(analysis->results->units.items[metric]), "median",
        finding->series ? describe_interval(finding->median) : json_null(), "is_bound",
        finding->series && finding->series->is_bound, "reference_median",
        finding->reference ? describe_interval(finding->reference_median) : json_null(),
        "change_percent", describe_change(finding), "verdict", verdicts[finding->verdict]);
}

static json_t *describe_judgement(const struct analysis *analysis,
                                  const struct judgement *judgement)
{
    static const char *const outcomes[] = {[GATE_HOLDS] = "holds",
                                           [GATE_UNDECIDED] = "undecided",
                                           [GATE_TOO_NOISY] = "too noisy",
                                           [GATE_TOO_FEW_RUNS] = "too few runs",
                                           [GATE_NOT_COUNTED] = "not counted",
                                           [GATE_FAILS] = "fails"};
    return json_pack("{so so so so ss}", "command",
                     json_text(analysis->results->contenders.items[judgement->contender].text),
                     "metric", json_text(judgement->gate->metric), "limit_percent",
                     json_amount(judgement->gate->percent), "change_percent",
                     describe_change(judgement->finding), "outcome", outcomes[judgement->outcome]);
}

struct pevkit_error *comparison_print_json(FILE *out, const struct analysis *analysis,
                                           const struct pevkit_notices *notices)
{
    const struct results *results = analysis->results;
    json_auto_t *commands = json_array();
    for (size_t i = 0; i < results->contenders.count; i++) {
        const struct contender *contender = &results->contenders.items[i];
        const struct contender *reference = analysis_reference(analysis, i);
        json_auto_t *metrics = json_array();
        for (size_t metric = 0; metric < results_metric_count(results); metric++)
            TRY(json_push(metrics, describe_finding(analysis, i, metric)));
        TRY(json_push(commands,
                      json_pack("{so sb sI sI so sO}", "command", json_text(contender->text),
                                "shell", contender->in_shell, "runs", (json_int_t)contender->runs,
                                "failures", (json_int_t)contender->failures, "reference",
                                json_text(reference ? reference->text : NULL), "metrics",
                                metrics)));
    }
    json_auto_t *gates = json_array();
    vector_for_each(judgement, &analysis->judgements)
        TRY(json_push(gates, describe_judgement(analysis, judgement)));
    return json_print(out, json_pack("{sf sO sO so}", "confidence", 1 - FAMILY_RISK, "commands",
                                     commands, "gates", gates, "notices", json_notices(notices)));
}
