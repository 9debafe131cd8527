/* What pevkit says beside its results, on stderr. */
#pragma once

#include "base/error.h"

/* "pevkit: TEXT", with anything that could drive the terminal escaped. */
PRINTF_LIKE(1) void message_print(const char *format, ...);

void message_print_error(const struct pevkit_error *error);

/*
 * For a failure that must wait for the command, which keeps the terminal until it ends: prints it
 * now, and not again when it is returned.
 */
void message_print_error_at_once(const struct pevkit_error *error, const char *what_has_stopped);

/* Prints the notices from `first` on, and returns how many there are. */
size_t message_print_notices(const struct pevkit_notices *notices, size_t first);
