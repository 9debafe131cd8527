/* The summaries that programs with named regions leave, as metrics. */
#pragma once

#include "cli/compare/results.h"

/* Makes the file for them, and names it in the environment that the commands get. */
MUST_USE struct pevkit_error *region_totals_open(int *fd);

/* Adds the file's regions, summed over threads and processes, to the contender's current run. */
MUST_USE struct pevkit_error *region_totals_take(int fd, struct results *results,
                                                 struct contender *contender);

/* The unit of an event's count, from its name alone. */
const char *unit_of_event_named(const char *name);
