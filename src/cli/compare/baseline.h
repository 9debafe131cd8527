/* The file of --save and --baseline: every run's values, as JSON. */
#pragma once

#include "cli/compare/results.h"

MUST_USE struct pevkit_error *baseline_read(const char *path, struct results *results);

/* Says now, before minutes of runs, if the file could not be written. */
MUST_USE struct pevkit_error *baseline_check_place(const char *path);

/* An earlier file is replaced only by a whole one, and is kept as PATH.old. */
MUST_USE struct pevkit_error *baseline_write(const char *path, const struct results *results);
