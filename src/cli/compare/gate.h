/* --fail-above METRIC=N%. */
#pragma once

#include "base/vector.h"
#include "cli/compare/statistics.h"

struct gate {
    char *metric;
    double percent;
};

struct gates {
    VECTOR(struct gate) list;
};

/* Appends the gate of "METRIC=N%". */
MUST_USE struct pevkit_error *gates_add(struct gates *gates, const char *text);

/* Whether its metric is an event, and not one that every run gives. */
bool gate_needs_event(const struct gate *gate);

/* The event that the gate wants of a region, or NULL. */
const char *gate_region_event(const struct gate *gate);

/* An event that has fallen back to user mode has a "u" added to its name. */
bool gate_names_fallback(const struct gate *gate, const char *metric);

/* From the best to the worst. */
enum gate_outcome {
    GATE_HOLDS,     /* the whole interval is within the limit */
    GATE_UNDECIDED, /* the interval spans the limit, which is no ground to fail */
    GATE_TOO_NOISY, /* it does, but the estimate is too far above to pass */
    GATE_TOO_FEW_RUNS,
    GATE_NOT_COUNTED,
    GATE_FAILS, /* the whole interval is above the limit */
};

enum gate_outcome gate_judge(const struct gate *gate, const struct interval *ratio);
