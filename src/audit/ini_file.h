/* An INI file as a list of lines, read with inih. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

struct ini_line {
    const char *section;
    const char *key; /* NULL on the section's own heading */
    const char *value;
    int number;
};

struct ini_lines {
    VECTOR(struct ini_line) list;
};

/*
 * The text is kept in `storage`. Keys are in lower case. The caller frees the list in any case.
 * `fd` stays the caller's; -1 is a failure to open `path`, with errno set.
 */
MUST_USE struct pevkit_error *ini_file_read(int fd, const char *path, struct arena *storage,
                                            struct ini_lines *lines);
