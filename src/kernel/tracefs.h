/* Reads tracefs. Where it is not mounted and we may mount it, only this process gets the mount. */
#pragma once

#include "base/buffer.h"

/* Appends the file at `path` below tracefs's root, such as "events/header_page". */
MUST_USE struct pevkit_error *tracefs_read(const char *path, struct buffer *contents);
