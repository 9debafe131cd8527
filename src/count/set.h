/* What the files that make up an event set share. */
#pragma once

#include "base/arena.h"
#include "base/thread.h"
#include "count/overflow.h"
#include "count/reading.h"
#include "count/scheduler_counts.h"
#include "session/placement.h"

/* One spec. An event has several on a hybrid CPU, or on an uncore unit's boxes. */
struct set_counter {
    struct placed_event placed;
    size_t event;
    bool in_typed_group; /* it follows its leader in braces */
    bool unsupported;
    enum scheduler_count stand_in; /* the count that replaces the kernel's 0 */
    int trial_fd;                  /* from adding it until the set is opened; or -1 */
};

struct set_event {
    struct pevkit_set_event description;
    enum scaling scaling;
    struct overflow_request overflow;
};

/* The words of a group's read. */
enum {
    WORD_ENABLED = 1,
    WORD_RUNNING,
    WORD_VALUES
};

struct group_member {
    struct set_counter *counter;
    size_t event; /* SIZE_MAX for the reference clock */
    int fd;
    const struct perf_event_mmap_page *page; /* or NULL */
};

/* One group on one thread or CPU. Its counts are `last` minus `mark`, since RESET keeps the times.
 */
struct open_group {
    int fd;
    const struct event_descriptor *place;
    size_t part;
    size_t member_count;
    struct group_member *members;
    uint64_t *last;
    uint64_t *mark;
    bool free_running; /* software counts: cheaper to leave enabled than to switch */
    bool moves_while_stopped;
    bool has_stand_in;
    bool has_overflow;
    bool has_pages;
    bool enabled;
    bool read_in_user_space;
    bool lost_its_counter; /* it is pinned and has no room, or its CPU went offline */
};

/* All that the quickest read needs for one event. */
struct direct_counter {
    const struct perf_event_mmap_page *page;
    unsigned spare_bits;
    bool is_last;
    uint64_t mark;
    uint64_t time_off_counter; /* enabled minus running, at the mark */
};

/* In a page that a forked child sees as zeros, just as it lacks the events' pages. */
struct set_owner {
    bool in_this_process;
    void *measured_thread; /* its thread pointer, if it opened the set */
    void *direct_thread;   /* the same, while `direct` may be used */
};

struct pevkit_set {
    struct set_owner *owner;
    struct direct_counter *direct; /* one for each event, or NULL */
    VECTOR(struct set_event) events;
    VECTOR(struct set_counter *) counters;
    struct pevkit_set_options options;
    struct pevkit_notices notices;
    bool running;

    struct pevkit_session *session; /* NULL while it measures `own_thread` */
    bool owns_session;
    struct target own_thread;

    /* Set by the open. */
    bool is_open;
    bool is_plain;      /* one group, which holds every event once, in order */
    bool may_have_gaps; /* each read must first look for them */
    struct arena open_memory;
    VECTOR(struct open_group) groups;
    VECTOR(struct pevkit_set_part) parts;
    /* Tells how long threads ran on the chosen CPUs, where their events' own times cannot. */
    struct set_counter reference;
    struct scheduler_counts *scheduler;
    struct pevkit_reading *scratch; /* one for each event */
};

DEFINE_AUTO_POINTER(pevkit_set)

static inline const struct target *set_target(const struct pevkit_set *set)
{
    return set->session ? session_target(set->session) : &set->own_thread;
}

/* Events that need no counter are read in automatic groups, and with `one_group` so are the rest.
 */
enum counter_class {
    CLASS_SOFTWARE,
    CLASS_PROBE,
    CLASS_HARDWARE,
    CLASS_ALONE, /* by itself, or with the group that was typed */
};

enum counter_class set_counter_class(const struct pevkit_set *set, size_t counter);

/* Tries the counters from `first` on against the kernel, and takes their fallbacks. */
MUST_USE struct pevkit_error *set_try_counters(struct pevkit_set *set, size_t first);

/* Points each event's description at its first counter. */
void set_describe_events(struct pevkit_set *set);

/* With `from_exec`, a held command's events start by themselves. */
MUST_USE struct pevkit_error *set_open(struct pevkit_set *set, bool from_exec);
void set_close(struct pevkit_set *set);

MUST_USE struct pevkit_error *set_check_process(const struct pevkit_set *set);

/* Whether it takes one of the core's counters. */
bool is_core_event(const struct perf_event_attr *attr);

/* Asks for user-space reads where the architecture wants that in the attr. */
void user_reads_request(struct perf_event_attr *attr, bool wanted);

/* Maps the pages of the groups that the measured thread can read directly. */
MUST_USE struct pevkit_error *user_reads_map(struct pevkit_set *set);
void user_reads_unmap(struct pevkit_set *set);

/* Fills the group's `last`, unless it takes a system call. */
bool user_reads_sample(struct open_group *group);

/* Call it after the marks or `running` have changed. */
void user_reads_update(struct pevkit_set *set);

/* pevkit_set_read_values() through full readings. */
MUST_USE struct pevkit_error *set_read_values_slowly(struct pevkit_set *set, uint64_t *values);
