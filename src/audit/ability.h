/* The things that a diagnosis tries. An error says why the thing does not work, and what to do. */
#pragma once

#include "base/buffer.h"

struct ability_result {
    struct buffer seen;
    bool works_in_part; /* in spite of the error */
};

struct ability_trial {
    const char *id;
    struct pevkit_error *(*run)(struct ability_result *result);
};

/* In the order that they are shown. The last has no id. */
extern const struct ability_trial ability_trials[];
