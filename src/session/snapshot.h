/* Records for the threads and mappings that existed before the kernel began to report them. */
#pragma once

#include "base/buffer.h"
#include "base/notices.h"
#include "session/target.h"
#include <pevkit/record.h>

struct snapshot {
    const struct target *target;
    const struct pevkit_event_info *carrier; /* the records look like its own */
    uint64_t time;
    struct buffer *out;
    struct pevkit_notices *notices;
    bool with_mappings;
};

/* Adds nothing if the kernel's address is hidden. */
MUST_USE struct pevkit_error *snapshot_kernel(const struct snapshot *snapshot);
MUST_USE struct pevkit_error *snapshot_system(const struct snapshot *snapshot);
MUST_USE struct pevkit_error *snapshot_target(const struct snapshot *snapshot);
