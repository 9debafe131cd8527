/* JSON is built with jansson; these cover names that are not UTF-8, and printing. */
#pragma once

#include "base/error.h"
#include <jansson.h>

/* A string with each malformed byte replaced by U+FFFD, or null for NULL. Pack it with "o". */
json_t *json_text(const char *text);

/* An integer, or a real if it is past the range of jansson's. */
json_t *json_count(uint64_t count);

/* An integer if it is whole, a real if not, and null if it is not finite. */
json_t *json_amount(double amount);

/* An array of the notices' texts. */
json_t *json_notices(const struct pevkit_notices *notices);

/* json_dumps(), which alone would let DEL, C1 controls and direction overrides reach a terminal. */
char *json_serialize(const json_t *value, size_t flags);

/* Prints the value and a newline, and releases it. NULL, as from a failed json_pack, is an error.
 */
MUST_USE struct pevkit_error *json_print(FILE *out, json_t *value);

/* Prints one value of a document too large to build whole, and releases it. */
MUST_USE struct pevkit_error *json_print_part(FILE *out, json_t *value);

/* Appends to an array and releases the value, as json_array_append_new() does. */
MUST_USE struct pevkit_error *json_push(json_t *array, json_t *value);
