/* Numbers as people type them. Each parser takes the whole text or returns false. */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
MUST_USE bool number_parse(const char *text, uint64_t *value);

/* Bytes, with an optional K, M or G (powers of 1024) and an optional B. */
MUST_USE bool number_parse_size(const char *text, uint64_t *bytes);

/* A decimal with ns, us, ms, s, m or h; a bare one counts in units of `bare_unit_ns`. */
MUST_USE bool number_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *nanoseconds);
