/*
 * Threads that lift records out of the rings, for a user who may not have a real-time thread.
 *
 * One thread gets one share of the CPUs, and may wait for longer than a ring takes to fill. Here
 * each of a ring's frequent wake-ups goes to a thread that is still asleep, which is a new chance
 * to preempt the target, with a share of its own. While the first keeps up, the others never run.
 */
#pragma once

#include "session/spill.h"

struct lift_crew;

/* How many threads the limits that we share with the target leave room for; or 0 for no crew. */
size_t lift_crew_affordable_size(void);

/* The threads inherit the caller's scheduling. They signal `ready_fd`, an eventfd, for the reader.
 */
MUST_USE struct pevkit_error *lift_crew_create(const struct ring_set *rings, struct spill *spill,
                                               size_t size, int ready_fd, struct lift_crew **crew);
void lift_crew_destroy(struct lift_crew *crew);
DEFINE_AUTO_POINTER(lift_crew)
