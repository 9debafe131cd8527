/* What the files that make up a live profile share. */
#pragma once

#include "capture/sampling_events.h"
#include "profile/builder.h"
#include <pevkit/live.h>

struct pevkit_live {
    struct sampling_events events;
    struct pevkit_notices notices;
    struct tracker *tracker;
    struct site_table sites;
    struct pevkit_profile *profile;
    struct profile_builder *builder;
    uint64_t new_samples;
    struct pevkit_live_status status;
    struct string_table shown_names; /* they outlive the profile, which is replaced now and then */
    VECTOR(struct pevkit_live_row) rows;
};
