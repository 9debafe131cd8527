/* A short-lived cgroup below the caller's own, named after the process that it is for. */
#pragma once

#include "base/error.h"
#include <sys/types.h>

/* Makes one for the calling process and opens it. Also removes those of processes that are gone. */
MUST_USE struct pevkit_error *scratch_cgroup_create(int *fd);

/* Removes that process's, and the cgroups directly below it. They must hold no process. */
void scratch_cgroup_remove(pid_t owner);
