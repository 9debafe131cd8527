/* Decides which command runs when, and how many rounds there are. */
#pragma once

#include "cli/compare/analysis.h"

struct experiment {
    struct results *results;
    uint64_t warm_up_rounds;
    uint64_t rounds; /* 0 to choose them */
    unsigned short random_state[3];
    /* Runs a contender once and adds its values to the results. */
    struct pevkit_error *(*run)(void *context, size_t contender, double share_done);
    void *context;
};

/* Runs the rounds, and leaves their analysis. Sets the analysis's `looks`. */
MUST_USE struct pevkit_error *experiment_conduct(struct experiment *experiment,
                                                 struct analysis *analysis);
