/* The part of a recording that describes tracepoints, in trace-cmd's layout. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include <pevkit/record.h>

/* Appends nothing if no event is a tracepoint. */
void tracing_data_write(const struct pevkit_event_info *events, size_t event_count,
                        struct buffer *out);

/* `format` is the text of the tracepoint's format file, without a NUL. */
typedef struct pevkit_error *tracepoint_visitor(void *context, const char *system,
                                                struct cursor format);

/* Visits each tracepoint, and stops quietly where the data is damaged. */
MUST_USE struct pevkit_error *tracing_data_read(struct cursor data, tracepoint_visitor *visit,
                                                void *context);
