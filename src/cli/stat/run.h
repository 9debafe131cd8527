#pragma once

#include "cli/stat/settings.h"

/* Measures the target as often as the settings say, and prints what was counted. */
MUST_USE struct pevkit_error *stat_run(const struct stat_settings *settings, int *exit_status);
