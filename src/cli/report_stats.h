#pragma once

#include "cli/options.h"

/* Counts the records of some recordings by type, and their samples by event. */
MUST_USE struct pevkit_error *report_print_stats(const struct text_list *paths, bool json,
                                                 FILE *out);
