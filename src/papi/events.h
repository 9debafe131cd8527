/* Event codes: presets, which are sums of counters, and native events, which are one. */
#pragma once

#include "papi/status.h"
#include <pevkit/count.h>

DEFINE_AUTO_POINTER(pevkit_set)

enum {
    MOST_TERMS = 5,
    NO_CPU = -1
};

/* A weighted sum. The terms end at one without a name; names are pevkit's, and last forever. */
struct formula {
    struct term {
        const char *name;
        int weight;
    } terms[MOST_TERMS + 1];
};

static inline bool formula_is_derived(const struct formula *formula)
{
    return formula->terms[1].name || formula->terms[0].weight != 1;
}

/* What a ":cpu=N" in an event's name asks for. */
struct named_cpu {
    int number;    /* or NO_CPU */
    bool is_whole; /* an uncore event counts all of it; any other, the set's target while there */
};

struct native_event {
    const char *name;        /* as it was spelled */
    const char *counter;     /* the same for pevkit */
    const char *description; /* NULL until the events have been listed */
    struct named_cpu cpu;
    int next_listed;
};

/* Gives a name its code, without asking whether there is such an event. */
int native_code(const char *name, int *code);
bool native_find(int code, struct native_event *event);

/* The events that open here. Each one's `next_listed` leads on, and 0 is the end. */
int native_list(int *first_code, int *count);

struct preset {
    const char *name;
    const char *description;
    unsigned kinds; /* PAPI_PRESET_BIT_* */
};

static inline int preset_index(int code)
{
    return code & PAPI_PRESET_AND_MASK;
}

/* NULL if the code is no preset's. */
const struct preset *preset_find(int code);

/* The way to count a preset on this machine, or PAPI_ENOEVNT. */
int preset_formula(int code, struct formula *formula);

/* The code of a preset's name, or as native_code(). */
int event_code(const char *name, int *code);

/* Adds exactly one counter to the set, or none. */
int counter_add(struct pevkit_set *set, const char *name);

/* Whether the counter opens by itself, in user mode, on the calling thread or the whole CPU. */
int counter_try(const char *name, int cpu);

/* Attaches the set to the target, on that CPU alone unless it is NO_CPU. */
int counters_attach(struct pevkit_set *set, struct pevkit_target target, int cpu);
