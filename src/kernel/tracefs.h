/* Reads tracefs. Where it is not mounted and we may mount it, only this process gets the mount. */
#pragma once

#include "kernel/directory.h"

/* Appends the file at `path` below tracefs's root, such as "events/header_page". */
MUST_USE struct pevkit_error *tracefs_read(const char *path, struct buffer *contents);

/* For many reads: a descriptor of the root, for the caller to close. */
MUST_USE struct pevkit_error *tracefs_open(int *root);
MUST_USE struct pevkit_error *tracefs_read_at(int root, const char *path, struct buffer *contents);

/* Every tracepoint as "SYSTEM:NAME", sorted. */
MUST_USE struct pevkit_error *tracefs_list_events(int root, struct name_list *names);
