/* Decides how much of a tracepoint's format libtraceevent may be trusted with. */
#pragma once

#include "base/lazy_library.h"
#include <traceevent/event-parse.h>

/* clang-format off */
#define LIBTRACEEVENT_FUNCTIONS(X) \
    X(tep_alloc) \
    X(tep_free) \
    X(tep_parse_format) \
    X(tep_print_event) \
    X(tep_set_loglevel) \
    X(tep_set_long_size) \
    X(trace_seq_destroy) \
    X(trace_seq_init) \
    X(trace_seq_reset) \
    X(trace_seq_terminate)
/* clang-format on */

DECLARE_LAZY_LIBRARY(libtraceevent, LIBTRACEEVENT_FUNCTIONS)

/*
 * Parses a format into the handle. `*printable` says whether its own way of printing is safe for
 * any sample whose fields lie inside it; if so, the handle knows it by the id 0.
 */
MUST_USE struct pevkit_error *trace_format_parse(struct tep_handle *handle, const char *format,
                                                 struct tep_event **event, bool *printable);
