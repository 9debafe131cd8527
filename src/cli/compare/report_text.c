#include "base/text.h"
#include "cli/compare/report.h"
#include "cli/output.h"
#include <math.h>

#define RED "\033[31m"
#define GREEN "\033[32m"

static void print_coloured(FILE *out, const char *colour, const char *text)
{
    if (colour && output_is_decorated(out))
        fprintf(out, "%s%s\033[m", colour, text);
    else
        fputs(text, out);
}

static struct short_text text_of_amount(double amount, const char *unit)
{
    struct short_text text;
    if (amount >= 0x1p63 ||
        (*unit && !text_equal(unit, UNIT_NS) && !text_equal(unit, UNIT_BYTES))) {
        snprintf(text.text, sizeof text.text, "%.4g", amount);
        return text;
    }
    uint64_t whole = (uint64_t)round(amount);
    if (!*unit)
        return text_of_count(whole);
    return text_equal(unit, UNIT_NS) ? text_of_duration(whole) : text_of_bytes(whole);
}

static struct short_text text_of_change(double ratio)
{
    struct short_text text;
    double percent = percent_change(ratio);
    if (isinf(ratio))
        return (struct short_text){"+inf"};
    if (ratio >= 10)
        snprintf(text.text, sizeof text.text, ratio < 1e6 ? "x%.1f" : "x%.2g", ratio);
    else
        snprintf(text.text, sizeof text.text, "%+.*f%%", fabs(percent) < 1 ? 2 : 1, percent);
    return text;
}

static void print_range(FILE *out, int width, bool known, struct short_text low,
                        struct short_text high)
{
    int used = known ? fprintf(out, "  [%s, %s]", low.text, high.text) : 0;
    fprintf(out, "%*s", MAXIMUM(width - used, 0), "");
}

static void print_change(FILE *out, const struct interval *ratio, int width)
{
    fprintf(out, "%*s", width ? 8 : 0, text_of_change(ratio->estimate).text);
    print_range(out, width, ratio->known, text_of_change(ratio->low), text_of_change(ratio->high));
}

static void print_verdict(FILE *out, enum verdict verdict)
{
    if (verdict == VERDICT_HIGHER)
        print_coloured(out, RED, "higher");
    else if (verdict == VERDICT_LOWER)
        print_coloured(out, GREEN, "lower");
    else if (verdict == VERDICT_TOO_SMALL)
        fputs("too small to measure", out);
    else
        fputs(verdict == VERDICT_NOISE ? "within noise" : "too few runs", out);
}

static void print_finding(FILE *out, const struct finding *finding, const char *unit,
                          bool has_reference)
{
    if (!finding->series) {
        fprintf(out, "%16s\n", "<not counted>");
        return;
    }
    const struct interval *median = &finding->median;
    AUTO_FREE char *middle = text_format("%s%s", finding->series->is_bound ? "<= " : "",
                                         text_of_amount(median->estimate, unit).text);
    fprintf(out, "%16s", middle ?: "");
    print_range(out, has_reference ? 26 : 0, median->known, text_of_amount(median->low, unit),
                text_of_amount(median->high, unit));
    if (finding->reference) {
        if (finding->verdict == VERDICT_TOO_SMALL)
            fprintf(out, "%30s", "");
        else
            print_change(out, &finding->ratio, 22);
        fputs("  ", out);
        print_verdict(out, finding->verdict);
    } else if (has_reference) {
        fputs(finding->has_other_modes ? "  only one side has the kernel's share"
                                       : "  the reference lacks it",
              out);
    }
    fputc('\n', out);
}

static void append_label(struct buffer *label, const struct results *results, size_t metric)
{
    const char *unit = results->units.items[metric];
    label->size = 0;
    text_append_escaped(label, results_metric_name(results, metric));
    if (!*unit || text_equal(unit, UNIT_NS) || text_equal(unit, UNIT_BYTES))
        return;
    buffer_append_text(label, " in ");
    text_append_escaped(label, unit);
}

static void print_heading(FILE *out, const struct analysis *analysis, size_t index)
{
    const struct contender *contender = &analysis->results->contenders.items[index];
    const struct contender *reference = analysis_reference(analysis, index);
    fprintf(out, "%zu: ", index + 1);
    text_print(out, contender->text);
    fprintf(out, "  (%s run%s%s", text_of_count(contender->runs).text,
            contender->runs == 1 ? "" : "s", contender->in_shell ? " through sh" : "");
    if (contender->failures)
        fprintf(out, ", %s failed", text_of_count(contender->failures).text);
    if (reference && analysis->baseline) {
        fprintf(out, ", against the baseline's %s of '", text_of_count(reference->runs).text);
        text_print(out, reference->text);
        fputc('\'', out);
    } else if (reference) {
        fputs(", against 1", out);
    }
    fputs(")\n", out);
}

static void print_judgement(FILE *out, const struct judgement *judgement)
{
    static const char *const sentences[] = {
        [GATE_HOLDS] = "holds",
        [GATE_UNDECIDED] = "holds, though the interval spans the limit",
        [GATE_TOO_NOISY] = "cannot be judged: too noisy",
        [GATE_TOO_FEW_RUNS] = "cannot be judged: too few runs",
        [GATE_NOT_COUNTED] = "cannot be judged: not counted",
        [GATE_FAILS] = "FAILS",
    };
    fprintf(out, "%zu: ", judgement->contender + 1);
    text_print(out, judgement->gate->metric);
    fprintf(out, " at most %+g%% ", judgement->gate->percent);
    print_coloured(out, judgement->outcome <= GATE_UNDECIDED ? GREEN : RED,
                   sentences[judgement->outcome]);
    if (judgement->outcome != GATE_NOT_COUNTED) {
        fputs(": ", out);
        print_change(out, &judgement->finding->ratio, 0);
    }
    fputc('\n', out);
}

/* It speaks only of the intervals that the table has. */
static void print_footer(FILE *out, const struct analysis *analysis)
{
    const struct results *results = analysis->results;
    bool has_ranges = false;
    bool has_changes = false;
    bool lacks_runs = false;
    for (size_t i = 0; i < results->contenders.count * results_metric_count(results); i++) {
        const struct finding *finding = &analysis->findings[i];
        has_ranges |= finding->series && finding->median.known;
        has_changes |= finding->reference && finding->ratio.known;
        lacks_runs |= finding->verdict == VERDICT_TOO_FEW_RUNS;
    }
    double confidence = 100 * (1 - FAMILY_RISK);
    if (has_ranges)
        fprintf(out, "Medians with %g%% intervals.", confidence);
    else
        fputs("Medians, of too few runs for intervals.", out);
    if (has_changes)
        fprintf(out, " The intervals of the changes hold all together at %g%%.", confidence);
    /* A gate that was not counted ends the runs early, however many were asked for. */
    if (lacks_runs && analysis_worst_outcome(analysis) != GATE_NOT_COUNTED)
        fprintf(out, " To tell a change from noise, give -r %zu or more%s.",
                fewest_pairs(analysis->risk), analysis->baseline ? ", for the baseline too" : "");
}

void comparison_print_text(FILE *out, const struct analysis *analysis)
{
    const struct results *results = analysis->results;
    AUTO(buffer) struct buffer label = {0};
    int width = 0;
    for (size_t metric = 0; metric < results_metric_count(results); metric++) {
        append_label(&label, results, metric);
        width = MAXIMUM(width, (int)MINIMUM(label.size, 60));
    }
    for (size_t i = 0; i < results->contenders.count; i++) {
        print_heading(out, analysis, i);
        for (size_t metric = 0; metric < results_metric_count(results); metric++) {
            append_label(&label, results, metric);
            fprintf(out, "   %-*s", width, buffer_text(&label));
            print_finding(out, analysis_finding(analysis, i, metric), results->units.items[metric],
                          analysis_reference(analysis, i) != NULL);
        }
        fputc('\n', out);
    }
    print_footer(out, analysis);
    fputs(analysis->judgements.count ? "\n\n" : "\n", out);
    vector_for_each(judgement, &analysis->judgements)
        print_judgement(out, judgement);
}
