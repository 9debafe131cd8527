/* The hardware, software and cache events that the kernel names alike on every CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generic_event {
    uint32_t type;
    uint64_t config;
    char name[32];
    const char *alias;       /* or NULL */
    const char *description; /* or NULL */
};

/* Each event in turn; false past the last. */
bool generic_event_at(size_t index, struct generic_event *event);

/* Sets the type and config from any of perf's spellings, in any case. */
bool generic_event_parse(const char *name, struct perf_event_attr *attr);

/* Looks up an attr's event, whatever core type its config names. */
bool generic_event_of(const struct perf_event_attr *attr, struct generic_event *event);

static inline bool attr_is_generic_hardware(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* The kernel fires cpu-clock and task-clock no more often than this. */
enum {
    SHORTEST_TIMER_NS = 10000
};
