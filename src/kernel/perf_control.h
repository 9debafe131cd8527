/* The calls on an open event's descriptor. Each returns false with errno set. */
#pragma once

#include "base/attributes.h"
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* These reach the copies that other threads inherited, too. */
MUST_USE bool perf_control_enable(int fd);
MUST_USE bool perf_control_disable(int fd);

MUST_USE bool perf_control_id(int fd, uint64_t *id);

/* Sends the event's records to the ring of another, which has the same CPU and clock. */
MUST_USE bool perf_control_redirect(int fd, int ring_fd);

struct perf_totals {
    uint64_t count;
    uint64_t lost; /* 0 without PERF_FORMAT_LOST */
};

/* Reads one event, whatever its read_format; PERF_FORMAT_GROUP needs PERF_FORMAT_ID with it. */
MUST_USE bool perf_control_read_totals(int fd, uint64_t read_format, struct perf_totals *totals);
