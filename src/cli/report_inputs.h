/* The recordings that `report` is given. */
#pragma once

#include "base/string_table.h"
#include "cli/options.h"

struct report_inputs {
    struct text_list paths;
    struct string_table storage;
};

/* Adds a recording, or those in a folder in the order of their names. */
MUST_USE struct pevkit_error *report_inputs_add(struct report_inputs *inputs, const char *path);

void report_inputs_deinit(struct report_inputs *inputs);
DEFINE_AUTO_VALUE(report_inputs)
