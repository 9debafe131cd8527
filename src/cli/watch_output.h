/* What `watch` prints. */
#pragma once

#include "base/hash_map.h"
#include <pevkit.h>

struct watch_view {
    FILE *out;
    const struct pevkit_watcher *watcher;
    uint64_t start_ns;
    bool in_full;                   /* every stack and change, not only the first few */
    const char *last_reason;        /* why the last hits are shown, or NULL if they are not */
    struct hash_map printed_frames; /* their JSON */
};

void watch_view_deinit(struct watch_view *view);

MUST_USE struct pevkit_error *watch_print_text(const struct watch_view *view);
MUST_USE struct pevkit_error *watch_print_json(struct watch_view *view);

/* Each prints one line. */
MUST_USE struct pevkit_error *watch_print_hit_text(const struct watch_view *view,
                                                   const struct pevkit_watch_hit *hit);
MUST_USE struct pevkit_error *watch_print_hit_json(struct watch_view *view,
                                                   const struct pevkit_watch_hit *hit);

static inline const char *watch_access_name(enum pevkit_access access)
{
    static const char *const names[] = {NULL, "read", "write", "access", "exec"};
    return names[access];
}
