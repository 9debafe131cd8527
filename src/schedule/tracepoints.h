/* Decodes the scheduler's tracepoints by the offsets in their format texts. */
#pragma once

#include "schedule/schedule.h"

enum tracepoint_kind {
    TRACEPOINT_OTHER,
    TRACEPOINT_SWITCH,
    TRACEPOINT_WAKING,
    TRACEPOINT_WAKEUP, /* a little later than waking, and perhaps not in the waker's context */
    TRACEPOINT_WAKEUP_NEW,
    TRACEPOINT_MIGRATE,
};

enum {
    TASK_NAME_SIZE = 16
};

struct task_fields {
    uint32_t id;
    uint32_t name; /* 0 unless it is a fixed array */
};

/* Offsets into a sample's raw data, and the bits of a switch's prev_state. */
struct tracepoint_layout {
    enum tracepoint_kind kind;
    size_t size; /* holds all the fields */
    struct task_fields task, next;
    uint32_t cpu, state, state_size;
    uint64_t sleep_bits[SLEEP_KIND_COUNT];
    uint64_t exit_bits;
};

struct traced_task {
    uint32_t id;      /* in the root namespace; 0 is the idle task */
    const char *name; /* TASK_NAME_SIZE bytes, or NULL */
};

struct tracepoint {
    uint32_t current_id;
    enum wake_source context;
    struct traced_task task; /* the one that is switched out, woken or moved */
    struct traced_task next;
    enum schedule_state state; /* that a switch leaves `task` in */
    enum schedule_sleep sleep;
    uint32_t cpu; /* that `task` is moved from */
};

/* The kind is TRACEPOINT_OTHER unless the event is one of ours and its samples can be used. */
struct tracepoint_layout tracepoint_layout_of(const struct pevkit_event_info *event);

/* False if the sample is too short. */
bool tracepoint_decode(const struct tracepoint_layout *layout, const struct pevkit_sample *sample,
                       struct tracepoint *decoded);
