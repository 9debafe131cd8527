/* What changed between two profiles. */
#pragma once

#include <pevkit/view.h>

/*
 * Writes the functions whose shares grew and shrank, as text or JSON, or a differential flame graph
 * as SVG. Functions are matched by name, and each share is of its own profile's total. A change
 * that sampling alone could explain is marked as noise.
 *
 * Of the options, `format`, `event`, `totals`, the percent limit, `color` and `width` apply.
 */
PEVKIT_API struct pevkit_error *pevkit_diff_write(struct pevkit_profile *before,
                                                  struct pevkit_profile *after,
                                                  const struct pevkit_view_options *options,
                                                  FILE *out);
