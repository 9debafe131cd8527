/* From the results to intervals, verdicts and the outcomes of gates. */
#pragma once

#include "cli/compare/gate.h"
#include "cli/compare/results.h"

/* The chance that any interval of a change misses the truth, over all metrics, commands and looks.
 */
#define FAMILY_RISK 0.05

enum verdict {
    VERDICT_NONE, /* it is the reference, or the reference lacks the metric */
    VERDICT_TOO_FEW_RUNS,
    VERDICT_TOO_SMALL, /* to measure: its values are only upper bounds */
    VERDICT_NOISE,
    VERDICT_LOWER,
    VERDICT_HIGHER
};

struct finding {
    const struct series *series; /* NULL if it was not counted */
    const struct series *reference;
    bool has_other_modes; /* there is no reference, since only one has the kernel's share */
    struct interval median;
    struct interval reference_median;
    struct interval ratio;
    enum verdict verdict;
};

struct judgement {
    const struct gate *gate;
    size_t contender;
    const struct finding *finding; /* NULL if there is no such metric */
    enum gate_outcome outcome;
};

struct analysis {
    /* The caller sets these. */
    const struct results *results;
    const struct results *baseline; /* NULL to compare with the first command */
    const struct gates *gates;
    unsigned looks; /* how often, at most, the runs may stop or go on by what is found */

    struct finding *findings;
    VECTOR(struct judgement) judgements;
    double risk; /* of each change's interval */
};

void analysis_deinit(struct analysis *analysis);
DEFINE_AUTO_VALUE(analysis)

/* Analyses the results as they now stand. */
MUST_USE struct pevkit_error *analysis_update(struct analysis *analysis);

/* What a command is compared with. NULL for the first command, or one that the baseline lacks. */
const struct contender *analysis_reference(const struct analysis *analysis, size_t contender);

static inline struct finding *analysis_finding(const struct analysis *analysis, size_t contender,
                                               size_t metric)
{
    return &analysis->findings[contender * results_metric_count(analysis->results) + metric];
}

enum gate_outcome analysis_worst_outcome(const struct analysis *analysis);
