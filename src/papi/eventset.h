/* A PAPI event set: its events and options, and the pevkit set that is built from them. */
#pragma once

#include "base/vector.h"
#include "papi/events.h"
#include "papi/library.h"

enum {
    MOST_EVENTSETS = 1 << 18,
    MOST_COUNTERS = 384,
    ALL_GRANULARITIES = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU
};

/* What happens each time that an event has counted `threshold` more. */
struct trigger {
    int threshold; /* 0 for nothing */
    bool is_polled;
    long long next_count;        /* if it is polled */
    struct histogram *histogram; /* for free(); NULL to call the set's handler */
};

struct member {
    int code;
    struct named_cpu cpu;
    struct formula formula;
    size_t counters[MOST_TERMS]; /* each term's place in the pevkit set */
    long long written;
    struct trigger trigger;
};

struct settings {
    int domain;
    int granularity;
    pid_t tid; /* 0 unless it is attached */
    int cpu;   /* or NO_CPU */
    bool inherits;
    bool multiplexes;
};

struct eventset {
    struct pevkit_set *direct; /* `counters`, while its values are the events' own */
    /* NULL until it is needed. It is kept but stale after a fork, which is no time to free it. */
    struct pevkit_set *counters;
    bool is_stale;
    bool has_counts;
    bool is_running;
    bool has_component;
    int handle;
    struct thread *starter; /* while it runs, unless it is attached */
    struct settings settings;
    VECTOR(struct member) members;
    PAPI_overflow_handler_t handler;
    struct pevkit_set *poll_timer; /* or NULL */
};

extern struct eventset *_Atomic eventsets[MOST_EVENTSETS];

static inline struct eventset *eventset_at(int handle)
{
    return (unsigned)handle < MOST_EVENTSETS ? eventsets[handle] : NULL;
}

enum eventset_need {
    NEED_NOTHING = 0,
    NEED_COMPONENT = 1,
    NEED_STOPPED = 2
};

static inline int eventset_find(int handle, unsigned needs, struct eventset **set)
{
    *set = eventset_at(handle);
    REQUIRE(*set, PAPI_ENOEVST);
    REQUIRE(!(needs & NEED_COMPONENT) || (*set)->has_component, PAPI_ENOCMP);
    REQUIRE(!(needs & NEED_STOPPED) || !(*set)->is_running, PAPI_EISRUN);
    return PAPI_OK;
}

/* NULL if the event is not in the set. */
struct member *eventset_member(const struct eventset *set, int code);

void eventset_mark_stopped(struct eventset *set);
void eventsets_after_fork(void);
void eventsets_shut_down(void);

/* Makes `counters` match the members and settings, unless it does. */
int eventset_build(struct eventset *set);

/* Adds the last member's terms to `counters`, which holds all the others'. */
int eventset_build_last(struct eventset *set);

/* Call it after a change to the members or settings. */
void eventset_unbuild(struct eventset *set);

/* Asks for the overflows that the members' triggers need. */
int triggers_build(struct eventset *set);

void histogram_add(struct histogram *histogram, uintptr_t address, long long periods);

/* Takes the trigger's histogram. */
int trigger_set(int handle, int code, struct trigger trigger, PAPI_overflow_handler_t handler);
