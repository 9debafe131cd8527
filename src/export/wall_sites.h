/* The places where threads waited: a profile's waits, grouped by their innermost few callers. */
#pragma once

#include "base/json.h"
#include "export/view.h"

enum {
    SITE_FRAMES = 4
};

/* The members up to `is_estimate` are its key. */
struct wait_site {
    uint32_t functions[SITE_FRAMES]; /* innermost first, then NO_ID */
    uint32_t state;                  /* enum schedule_state */
    uint32_t is_over_quota;
    uint32_t is_estimate;
    uint64_t time_ns;
    uint64_t count; /* 0 if waits were not counted */
    /* Each of these holds for more than half of the time, or is unset. */
    const char *thread_name;
    const char *waker;
    const char *kernel_function;
    enum schedule_sleep sleep;
};

struct wait_sites {
    INTERNED(struct wait_site) list; /* longest first */
};

MUST_USE struct pevkit_error *wait_sites_build(struct wait_sites *sites,
                                               const struct pevkit_profile *profile);
void wait_sites_deinit(struct wait_sites *sites);
DEFINE_AUTO_VALUE(wait_sites)

/* The time of the threads that mostly had one name, by state. */
struct thread_time {
    const char *name;
    size_t thread_count;
    uint64_t time_ns[SCHEDULE_BLOCKED + 1];
};

struct thread_times {
    INTERNED(struct thread_time) list; /* those that ran or wanted to run most come first */
    struct thread_time all;
};

/* The view is at the wall event. */
MUST_USE struct pevkit_error *thread_times_build(struct thread_times *times,
                                                 const struct view *view);
void thread_times_deinit(struct thread_times *times);
DEFINE_AUTO_VALUE(thread_times)

/* The overview of the waits, and the same as a member of the JSON report. */
MUST_USE struct pevkit_error *wall_text_write(const struct view *view);
MUST_USE struct pevkit_error *wall_json_add(const struct view *view, json_t *document);
