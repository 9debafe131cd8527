/* What `top` shows on a terminal, and how the keys move through it. */
#pragma once

#include "base/vector.h"
#include "cli/top/screen.h"
#include <pevkit/live.h>

#define ROW_HEADING "    Self    Total  Module                    Function"
#define ROW_FORMAT "%7.2f%% %7.2f%%  %-24.24s  %s"
#define ROW_FIELDS(row) (row)->self_percent, (row)->total_percent, (row)->module, (row)->function

struct browser {
    struct screen screen;
    struct pevkit_live *live;
    struct pevkit_live_status status;
    VECTOR(struct pevkit_live_row) path; /* a function, and the callers that were entered */
    struct pevkit_live_row chosen; /* by name, since the order changes; all zeros for the first */
    size_t first_shown;
    bool paused;
    bool quit;
};

void browser_deinit(struct browser *browser);
DEFINE_AUTO_VALUE(browser)

/* Acts on a key, which may be SCREEN_NO_KEY, and redraws. */
MUST_USE struct pevkit_error *browser_update(struct browser *browser, int key);
