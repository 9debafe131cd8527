/* Prints what a comparison has found. */
#pragma once

#include "cli/compare/analysis.h"
#include <pevkit.h>

void comparison_print_text(FILE *out, const struct analysis *analysis);
MUST_USE struct pevkit_error *comparison_print_json(FILE *out, const struct analysis *analysis,
                                                    const struct pevkit_notices *notices);

static inline double percent_change(double ratio)
{
    return 100 * (ratio - 1);
}
