/* What the files that make up an event list share. */
#pragma once

#include "base/buffer.h"
#include "session/blind_spots.h"
#include "session/drain_thread.h"
#include "session/placement.h"
#include <pevkit/event_list.h>

struct pevkit_event {
    struct placed_event placed;
    struct pevkit_event_list *list;
    struct pevkit_event_info info;
    VECTOR(uint64_t) ids;
    unsigned flags;
};

struct pevkit_event_list {
    VECTOR(struct pevkit_event *) events;
    struct pevkit_notices notices;

    /* Set by the open. */
    struct pevkit_session *session;
    struct pevkit_event *carrier;
    struct placed_event stand_in; /* writes the carrier's records where that would miss some */
    struct record_decoder *decoder;
    struct drain_thread *drain_thread; /* or NULL */

    /* Set by mapping. */
    struct ring_set rings;
    size_t crew_size;    /* 0 if it can do without a spill */
    struct spill *spill; /* or NULL */
    struct collector *collector;
    bool rings_were_shrunk; /* for want of locked memory */

    bool described_kernel;
    bool described_tasks;
    struct buffer described; /* the records of those descriptions, which come first */
    size_t described_offset;
    uint64_t newest_time; /* of the last record given out; at first, of the open */
    bool drain_is_due;    /* the reader has run dry since the last round */
    struct pevkit_record record;
    struct exec_watch execs;
};

/* Undoes opening and mapping. */
void event_list_close(struct pevkit_event_list *list);

/* Whether the program, and no rate, decides when samples come, if opened with this period or 0. */
bool event_comes_in_bursts(const struct pevkit_event *event, uint64_t period);

bool event_list_wants_every_wake_up(const struct pevkit_event_list *list);

/* The size of the measured CPUs' rings, once they are mapped. */
size_t event_list_ring_bytes(const struct pevkit_event_list *list);

/* An estimate, in bytes. */
size_t event_list_largest_sample(const struct pevkit_event_list *list);

static inline bool event_list_has_mappings(const struct pevkit_event_list *list)
{
    return !(list->carrier->flags & PEVKIT_EVENT_NO_MAPPINGS);
}

static inline bool event_is_dummy(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}
