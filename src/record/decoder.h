/* Turns the kernel's bytes into struct pevkit_record, without copying them. */
#pragma once

#include "base/error.h"
#include <pevkit/record.h>

struct record_decoder;

MUST_USE struct pevkit_error *record_decoder_create(struct record_decoder **decoder);
void record_decoder_destroy(struct record_decoder *decoder);
DEFINE_AUTO_POINTER(record_decoder)

/* The event must outlive the decoder. Add it again after it gains ids. */
MUST_USE struct pevkit_error *record_decoder_add_event(struct record_decoder *decoder,
                                                       const struct pevkit_event_info *event);

/* Makes one more id stand for an event that was added. */
MUST_USE struct pevkit_error *record_decoder_add_id(struct record_decoder *decoder,
                                                    const struct pevkit_event_info *event,
                                                    uint64_t id);

/* NULL if no event has the id. */
const struct pevkit_event_info *record_decoder_find_event(const struct record_decoder *decoder,
                                                          uint64_t id);

/*
 * `bytes` is aligned to 8, holds bytes->size bytes, and must outlive the record. A type that we do
 * not know gets only the common members. Several threads may decode at once.
 */
MUST_USE struct pevkit_error *record_decode(const struct record_decoder *decoder,
                                            const struct perf_event_header *bytes,
                                            struct pevkit_record *record);

/* Only the time, for ordering; 0 if the record has none or is malformed. */
uint64_t record_time(const struct record_decoder *decoder, const struct perf_event_header *bytes);
