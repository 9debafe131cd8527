/* The records that a recorder writes itself, as opposed to the kernel's. */
#pragma once

#include "perfdata/description.h"
#include "perfdata/stream.h"

/* Adds what the record says to the description, and consumes any payload that follows it. */
MUST_USE struct pevkit_error *tool_record_read(struct description *description,
                                               struct stream *stream,
                                               const struct perf_event_header *bytes);

/* Such as "SAMPLE"; NULL for an unknown type. */
const char *record_type_name(uint32_t type);
