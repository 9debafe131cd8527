/* A name for an event that its recording does not name. */
#pragma once

#include <pevkit/record.h>

struct attr_name {
    char text[64];
};

struct attr_name attr_name(const struct perf_event_attr *attr);
