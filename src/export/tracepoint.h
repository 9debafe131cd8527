/*
 * The fields of a tracepoint's samples. The format and the samples are both untrusted, and
 * libtraceevent checks neither, so it prints only what has been vetted here.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include <pevkit/record.h>

struct tracepoint;

MUST_USE struct pevkit_error *tracepoint_create(const struct pevkit_event_info *event,
                                                struct tracepoint **tracepoint);
void tracepoint_destroy(struct tracepoint *tracepoint);
DEFINE_AUTO_POINTER(tracepoint)

/* As the kernel prints it, or else as NAME=VALUE. The text is escaped. */
MUST_USE struct pevkit_error *tracepoint_append_text(struct tracepoint *tracepoint,
                                                     const struct pevkit_sample *sample,
                                                     struct buffer *text);

/* An object with a member for each field; NULL when memory runs out. */
json_t *tracepoint_json(const struct tracepoint *tracepoint, const struct pevkit_sample *sample);
