/* Which events open here, what an attr is called, and why the kernel refused one. */
#pragma once

#include <linux/perf_event.h>
#include <pevkit/error.h>
#include <sys/types.h>

struct pevkit_catalog;

struct pevkit_catalog_entry {
    const char *name;
    /* "hardware", "cache", "software", "pmu", "cpu", "breakpoint", "uprobe" or "tracepoint" */
    const char *kind;
    const char *alias;       /* or NULL */
    const char *description; /* or NULL */
    const char *unit;        /* or NULL */
    bool user_only;          /* this user may not measure the kernel's share */
    bool cpu_wide_only;      /* it counts on CPUs, never for one task */
    bool count_only;         /* this user may not open it, but an event set gives its count */
};

/*
 * Finds the events that the caller can open. `patterns` is NULL, or a NULL-terminated list of
 * kinds, globs and parts of names, any of which selects an event.
 */
PEVKIT_API struct pevkit_error *pevkit_catalog_create(const char *const *patterns,
                                                      struct pevkit_catalog **catalog);

/* Frees a catalog. */
PEVKIT_API void pevkit_catalog_destroy(struct pevkit_catalog *catalog);

/* Returns one entry, or NULL past the last. Entries of one kind are adjacent. */
PEVKIT_API const struct pevkit_catalog_entry *
pevkit_catalog_get(const struct pevkit_catalog *catalog, size_t index);

/* Returns why events that the patterns selected were left out. */
PEVKIT_API const struct pevkit_notices *
pevkit_catalog_notices(const struct pevkit_catalog *catalog);

/* Gives an attr's event and modifiers in perf's syntax, as a string for free(). */
PEVKIT_API struct pevkit_error *pevkit_attr_name(const struct perf_event_attr *attr, char **name);

/*
 * Gives the attr's other fields that are set, with their bits by name, as a string for free():
 * "size=128 sample_freq=999 sample_type=IP|TID disabled".
 */
PEVKIT_API struct pevkit_error *pevkit_attr_settings(const struct perf_event_attr *attr,
                                                     char **settings);

/* Returns the name of each field in turn and gives its value, or returns NULL past the last. */
PEVKIT_API const char *pevkit_attr_field(const struct perf_event_attr *attr, size_t index,
                                         uint64_t *value);

/* What the kernel considers about the thread that opens an event. */
struct pevkit_credentials {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    uint64_t capabilities;  /* the effective set: bit N is capability N */
    bool in_user_namespace; /* where capabilities give no right to perf events */
    bool has_seccomp_filter;
};

/* Reads a live thread's credentials, or the caller's for 0. */
PEVKIT_API struct pevkit_error *pevkit_credentials_read(pid_t pid,
                                                        struct pevkit_credentials *credentials);

/* One call of perf_event_open(2) and its result. */
struct pevkit_open_attempt {
    size_t size;
    /* The whole struct, with the size that was passed and zeros beyond that size. */
    const struct perf_event_attr *attr;
    pid_t pid;
    int cpu;
    int group_fd;
    int errnum; /* 0 if the event opened */
    unsigned long flags;
    const struct pevkit_open_attempt *leader; /* the call that gave `group_fd`, or NULL */
    const struct pevkit_credentials *opener;  /* NULL if the calling thread made the call */
};

struct pevkit_finding {
    const char *rule;            /* an id, such as "paranoid-cpu-wide" */
    enum pevkit_error_kind kind; /* PEVKIT_ERROR_USAGE for an accepted attr that will mislead */
    const char *cause;
    const char *remedy;
};

struct pevkit_explanation;

/*
 * Explains a refusal with exactly one finding, or an accepted attr with one for each way in which
 * it will mislead. To tell causes apart it may open, and close again, disabled events of its own.
 */
PEVKIT_API struct pevkit_error *pevkit_explanation_create(const struct pevkit_open_attempt *attempt,
                                                          struct pevkit_explanation **explanation);

/* Frees an explanation. */
PEVKIT_API void pevkit_explanation_destroy(struct pevkit_explanation *explanation);

/* Returns one finding, or NULL past the last. */
PEVKIT_API const struct pevkit_finding *
pevkit_explanation_get(const struct pevkit_explanation *explanation, size_t index);

/* Returns the id of each rule in turn, or NULL past the last. */
PEVKIT_API const char *pevkit_rule_id(size_t index);
