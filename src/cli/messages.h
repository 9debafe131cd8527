/* What pevkit says beside its results, on stderr. */
#pragma once

#include "base/error.h"

/* "pevkit: TEXT", with anything that could drive the terminal escaped. */
PRINTF_LIKE(1) void message_print(const char *format, ...);

void message_print_error(const struct pevkit_error *error);

/* Prints the notices from `first` on, and returns how many there are. */
size_t message_print_notices(const struct pevkit_notices *notices, size_t first);
