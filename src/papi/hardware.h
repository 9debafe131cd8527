/* The machine, as /proc and sysfs describe it. */
#pragma once

#include "papi/status.h"

#define NODES_FOLDER "/sys/devices/system/node/"

/* Only the vendor, model and revision are sure to be filled in. */
const PAPI_hw_info_t *hardware_identity(void);

/* How many paths match a pattern of glob(3). */
PRINTF_LIKE(1) int hardware_count_paths(const char *pattern_format, ...);

/* The value on the first line of the form "KEY: value", which runs to a newline; or "". */
const char *field_in(const char *text, const char *key);
