/* The body of PERF_RECORD_SAMPLE. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include <pevkit/record.h>

/* Sets the members that `attr` selects. A malformed sample leaves the cursor overrun. */
MUST_USE struct pevkit_error *sample_decode(const struct perf_event_attr *attr, struct cursor *body,
                                            struct pevkit_record *record);
