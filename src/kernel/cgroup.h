/* Control groups, as perf events name them. */
#pragma once

#include "base/error.h"
#include <limits.h>

/* Where version 1's hierarchy of this controller is mounted, or else version 2's. */
MUST_USE struct pevkit_error *cgroup_find_hierarchy(const char *controller,
                                                    char root[static PATH_MAX]);

/*
 * Opens a cgroup's folder for PERF_FLAG_PID_CGROUP: in version 1's perf_event hierarchy if that is
 * mounted, else in version 2's. `name` is below the hierarchy's root, or is the folder's whole
 * path.
 */
MUST_USE struct pevkit_error *cgroup_open(const char *name, int *fd);

/* Visits the folder of the process's cgroup for that controller, and each one above it. */
void cgroup_visit_upwards(pid_t pid, const char *controller,
                          void (*visit)(const char *folder, void *context), void *context);

/* How many more threads and processes our own cgroups allow; or UINT64_MAX. */
uint64_t cgroup_room_for_tasks(void);
