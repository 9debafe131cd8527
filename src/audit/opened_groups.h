/* A run's kept events, by group, with their values ready for comparing. */
#pragma once

#include "audit/audit.h"
#include "audit/expectation.h"

struct opened_event {
    const struct pevkit_audited_open *open;
    uint64_t values[MOST_KEYS];
    size_t group_size; /* for a leader, whose members follow it; 0 for a member */
};

/* In the order of the leaders' opens. Free it with AUTO_VECTOR. */
struct opened_groups {
    VECTOR(struct opened_event) list;
};

/* Exact repeats of a group are left out, and unless `tells_cpus_apart` so are its per-CPU copies.
 */
MUST_USE struct pevkit_error *opened_groups_collect(const struct pevkit_audit *audit,
                                                    bool tells_cpus_apart,
                                                    struct opened_groups *groups);
