/* The CPU quota that a process lives under, in either version of cgroups. */
#pragma once

#include "base/attributes.h"
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cpu_quota {
    char folder[PATH_MAX];
    double cpus; /* how many it may keep busy */
};

/* The tightest among the process's cgroup and those above it; false if there is none. */
MUST_USE bool cpu_quota_find(pid_t pid, struct cpu_quota *quota);

/* How long the cgroup has been held back, summed over the CPUs. It grows as each hold ends. */
MUST_USE bool cpu_quota_read_throttled(const struct cpu_quota *quota, uint64_t *nanoseconds);
