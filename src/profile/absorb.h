/* Adding one profile to another. */
#pragma once

#include "profile/model.h"

/* Adds all but the notices. The part's module labels must be the whole's already. */
MUST_USE struct pevkit_error *profile_absorb(struct pevkit_profile *whole,
                                             const struct pevkit_profile *part);
