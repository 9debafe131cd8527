/*
 * Keeps the calling thread off a CPU that writes most of the records. The scheduler tends to wake
 * it there, where its work would show in the recording as the target's delays.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is a thread that runs where it did before. */
struct keep_away {
    uint32_t leader; /* by a running majority vote */
    uint32_t lead;
    uint32_t count;
    bool is_away;
    uint32_t avoided;
    cpu_set_t allowed;
};

void keep_away_observe(struct keep_away *keeper, uint32_t cpu);

/* Gives the thread all its CPUs back. */
void keep_away_end(struct keep_away *keeper);
