/* What decoding and encoding share: the facts of the record layout, some newer than our headers. */
#pragma once

#include <pevkit/record.h>

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_FIRST_TOOL_TYPE = 64, /* from here on, types belong to the recorder, not the kernel */
    BRANCH_SAMPLE_COUNTERS = 1 << 19,
    KNOWN_BRANCH_SAMPLE_BITS = (1 << 20) - 1,
    KNOWN_SAMPLE_BITS = (1 << 25) - 1,
    KNOWN_READ_FORMAT_BITS = (1 << 5) - 1,
    /* What sample_id_all appends to records other than samples: a word for each bit. */
    TRAILER_SAMPLE_BITS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                          PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/* In a call chain, followed by the cookie of the record that will bring the user frames. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

static inline size_t count_bits(uint64_t mask)
{
    return (size_t)__builtin_popcountll(mask);
}

/* Whether the event counts nanoseconds. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline uint64_t trailer_fields(const struct perf_event_attr *attr)
{
    return attr->sample_id_all ? attr->sample_type & TRAILER_SAMPLE_BITS : 0;
}

static inline size_t trailer_size(const struct perf_event_attr *attr)
{
    return count_bits(trailer_fields(attr)) * sizeof(uint64_t);
}
