#pragma once

#include "base/error.h"

/* Prints the default text report of a recording, as `pevkit report -i PATH` does. */
MUST_USE struct pevkit_error *report_print_default(const char *path, FILE *out);
