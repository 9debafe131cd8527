/* The events that stat's options choose. */
#pragma once

#include "cli/stat/table.h"

/* Adds them to the table in order, and those that the kernel counts to the set too. */
MUST_USE struct pevkit_error *stat_add_events(const struct stat_settings *settings,
                                              struct pevkit_set *set, struct stat_table *table);
