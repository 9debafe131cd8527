/* The inverse of decoding: lays a record out as the kernel would. */
#pragma once

#include "base/buffer.h"
#include <pevkit/record.h>

/*
 * Appends the record as an event with this attr would have written it, so encoding with a changed
 * sample_type drops fields. `bytes` is read only for types that have no decoded form. A user stack
 * takes only its valid bytes. A record over 64 KB is an error.
 */
MUST_USE struct pevkit_error *record_encode(const struct perf_event_attr *attr,
                                            const struct pevkit_record *record, struct buffer *out);
