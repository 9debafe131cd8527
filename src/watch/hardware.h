/* Ranges as the debug registers take them, and what their counts say after a loss. */
#pragma once

#include "event/parser.h"
#include "watch/source.h"

enum {
    MOST_SLOTS = 32
};

struct slot {
    uint64_t address;
    uint64_t length;
    enum pevkit_access access;
    bool marks_writes; /* the twin of a slot for both, which tells a write from a read */
};

struct slot_plan {
    struct slot slots[MOST_SLOTS];
    size_t count;
    bool builds_reads; /* it has twins */
};

/* False if the range needs more slots than the machine has. */
MUST_USE bool slot_plan_make(struct slot_plan *plan, const struct pevkit_watch_hardware *hardware,
                             const struct watched_range *range);

MUST_USE struct pevkit_error *slot_plan_describe(const struct slot_plan *plan,
                                                 struct watched_process *process,
                                                 const struct watched_range *range,
                                                 bool sees_kernel);

/* Whether one of the slots in the bit mask saw a write that a read watch must look into. */
bool slot_plan_saw_write(const struct slot_plan *plan, uint32_t fired);

/* Whether this user may see the accesses that the kernel makes. */
bool slot_may_watch_kernel(void);

/* A disabled event, in user mode only. The name is not owned. */
struct event_spec slot_spec(const struct slot *slot);

struct slot_count {
    uint64_t counted; /* by the kernel */
    uint64_t seen;    /* as samples */
};

struct loss {
    uint64_t samples;
    uint64_t missed_at_most; /* hits that may have been lost */
    uint64_t wrong_at_most;  /* writes that may have been taken for reads */
    uint64_t floor;          /* hits that the counts alone prove */
};

void loss_add(struct loss *loss, const struct slot_plan *plan, const struct slot_count *counts);
