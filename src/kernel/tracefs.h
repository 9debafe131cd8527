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

/* The "SYSTEM:NAME" of the tracepoint with this id, for free(); NULL if it cannot be found. */
char *tracefs_name_of_id(uint64_t id);

/* Whether it can fire with user mode's registers, as system calls and uprobes do. */
bool tracefs_fires_in_user_mode(const char *format);
