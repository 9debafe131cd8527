/* The table of rules that explain a refusal, or warn of an accepted attr. */
#pragma once

#include "event/open.h"
#include <pevkit/event_names.h>

DEFINE_AUTO_POINTER(pevkit_explanation)

/* What a rule may look at. */
struct situation {
    const struct perf_event_attr *attr;
    struct event_place place;
    int errnum;
    const struct pevkit_open_attempt *leader; /* or NULL */
    struct pevkit_credentials opener;
    bool is_own; /* the caller made the call, so its descriptors and pointers are ours */
    long paranoid;
    char pmu[64];       /* the name of the attr's PMU, or "" */
    char culprits[256]; /* the fields that varying the attr has blamed */
};

enum {
    ACCEPTED = 0,
    ANY_REFUSAL = -1
};

/* In `cause` and `remedy`, a word in braces stands for a value: see placeholders.c. */
struct rule {
    const char *id;
    int errnum;
    enum pevkit_error_kind kind;
    bool (*applies)(const struct situation *situation); /* NULL if the errno is enough */
    const char *cause;
    const char *remedy;
};

/* Defines a rule's test from an expression over `situation`, `attr` and `place`. */
#define CONDITION(name, ...)                                                                       \
    static bool name(const struct situation *situation)                                            \
    {                                                                                              \
        __attribute__((unused)) const struct perf_event_attr *attr = situation->attr;              \
        __attribute__((unused)) const struct event_place *place = &situation->place;               \
        return (__VA_ARGS__);                                                                      \
    }

/* The table's sections, in the order that they are tried. Each ends with a rule without an id. */
extern const struct rule permission_rules[];
extern const struct rule attr_rules[];
extern const struct rule place_rules[];
extern const struct rule breakpoint_rules[];
extern const struct rule pmu_rules[];
extern const struct rule last_resort_rules[];
extern const struct rule advice_rules[];

/* The template with its values, for free(); NULL when memory runs out. */
char *placeholders_fill(const char *template, const struct situation *situation);

/* The highest perf_event_paranoid at which an unprivileged user could make this open. */
int situation_paranoid_needed(const struct situation *situation);

/* The nearest place to the situation's at which we can try events ourselves. */
struct event_place situation_trial_place(const struct situation *situation);

/* Fills `culprits` with the fewest fields without which the event opens, if there are such. */
void situation_find_culprits(struct situation *situation);

/* `pmu` is the name of its PMU, or "". */
bool attr_uses_core_counter(const struct perf_event_attr *attr, const char *pmu);

static inline bool situation_is_cpu_wide(const struct situation *situation)
{
    return situation->place.pid == -1 || (situation->place.flags & PERF_FLAG_PID_CGROUP);
}

static inline bool situation_is_probe(const struct situation *situation)
{
    return strcmp(situation->pmu, "uprobe") == 0 || strcmp(situation->pmu, "kprobe") == 0;
}

/* Switches and migrations, which never happen in user mode. */
static inline bool attr_counts_scheduling(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static inline bool attr_watches_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_BREAKPOINT && attr->bp_addr >> 63;
}

/* False for the events that would count 0 with exclude_kernel. */
bool event_fires_in_user_mode(const struct event_spec *spec);
