/* How `pevkit attr` shows an audit. */
#pragma once

#include "base/json.h"
#include <pevkit.h>

MUST_USE struct pevkit_error *attr_print_opens(FILE *out, const struct pevkit_audit *audit);

/* Sets "events" in a JSON object. */
MUST_USE struct pevkit_error *attr_add_opens(json_t *object, const struct pevkit_audit *audit);
