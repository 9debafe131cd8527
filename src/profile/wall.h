/*
 * Wall time in a profile. It is one more event, which `is_wall`, and whose weights are nanoseconds.
 * The stack of a wait ends in a frame for its state, so a view that only draws stacks needs nothing
 * from here. In the profile's timeline it has each wait with its duration, and the samples of
 * running.
 */
#pragma once

#include "profile/interned.h"
#include "schedule/schedule.h"

#define WALL_EVENT_NAME "wall"
#define BLOCKED_FRAME_NAME "[blocked]"
#define RUNNABLE_FRAME_NAME "[runnable]"
#define QUOTA_FRAME_NAME "[cpu quota]" /* just before [runnable] */
#define NO_STACK_FRAME_NAME "[stack unknown]"
#define STARTING_FRAME_NAME "[starting]"         /* the stack of a thread that has yet to run */
#define STOPPED_FRAME_NAME "[stopped by pevkit]" /* that of one which waits for ptrace */
#define UNACCOUNTED_FRAME_NAME "[unaccounted]"   /* records were lost, so the state is unknown */

struct pevkit_profile;

/* What is known of the waits behind an entry of the wall event. */
struct wall_wait {
    const char *waker; /* a thread's name, "an interrupt", or NULL if unknown */
    uint32_t thread;
    uint32_t node;
    uint32_t sleep;       /* enum schedule_sleep */
    uint32_t is_estimate; /* a share of the time that the entries have under [stack unknown] */
    uint64_t count;       /* 0 if the waits were not counted */
    uint64_t time_ns;
};

struct wall_interval {
    uint64_t start, end; /* by the recording's clock */
    uint32_t thread;
    uint32_t cpu;       /* as in struct schedule_interval */
    uint32_t waker_tid; /* that began a runnable interval, or PEVKIT_UNKNOWN_ID */
    enum schedule_state state;
    enum schedule_sleep sleep;
};

/* All zeros is none. */
struct wall_profile {
    bool was_asked_for; /* a recording was made with --wall */
    bool was_left_out;  /* a recording has events, but none that tells of waits */
    uint64_t elapsed_ns;
    INTERNED(struct wall_wait) waits;
    VECTOR(struct wall_interval) intervals; /* `with_switches`; a recording's are ordered by end */
};

/* The state that a stack of the wall event stands for: running, runnable, blocked or unknown. */
enum schedule_state wall_node_state(const struct pevkit_profile *profile, uint32_t node);

/* Whether the stack's innermost frame is this remark. */
bool wall_node_is(const struct pevkit_profile *profile, uint32_t node, const char *frame_name);
