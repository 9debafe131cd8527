/* What the kernel did not deliver from one source of records. All zeros is nothing. */
#pragma once

#include "base/notices.h"
#include <pevkit/record.h>

struct losses {
    uint64_t from_rings;  /* as LOST records say */
    uint64_t from_events; /* as LOST_SAMPLES records say */
    uint64_t throttles;
};

void losses_observe(struct losses *losses, const struct pevkit_record *record);

/* perf writes each loss under both types, so they are not added. */
static inline uint64_t losses_count(const struct losses *losses)
{
    return MAXIMUM(losses->from_rings, losses->from_events);
}

MUST_USE struct pevkit_error *losses_explain(const struct losses *losses, const char *source,
                                             struct pevkit_notices *notices);
