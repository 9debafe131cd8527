/* Opens and maps the events of a recording of the scheduler. */
#pragma once

#include "capture/sampling_events.h"

MUST_USE struct pevkit_error *scheduling_events_open(struct sampling_events *events,
                                                     struct pevkit_session *session,
                                                     size_t ring_bytes,
                                                     struct pevkit_notices *notices);
