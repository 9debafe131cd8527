/* Fetches files by build id from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "base/attributes.h"
#include <pevkit/record.h>

/* All zeros is ready for use. */
struct debug_server {
    bool is_forbidden;
    const char *problem; /* why it is no longer asked, as a sentence */
};

enum served_file {
    SERVED_EXECUTABLE,
    SERVED_DEBUG_FILE
};

bool debug_server_is_configured(void);

/* A descriptor, or -1. The caller must check what the file holds. `server` may be NULL. */
MUST_USE int debug_server_fetch(struct debug_server *server, enum served_file kind,
                                const struct pevkit_build_id *build_id);
