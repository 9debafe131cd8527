/* Reads the feature sections that we use, which a pipe carries as records. */
#pragma once

#include "perfdata/description.h"

bool feature_is_used(uint64_t feature);

/* A damaged feature yields what comes before the damage. */
MUST_USE struct pevkit_error *feature_read(struct description *description, uint64_t feature,
                                           struct cursor body);
