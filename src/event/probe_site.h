/* Where a uprobe goes: the file that a short name means, and a function's offset in it. */
#pragma once

#include "event/scanner.h"

/* `name` is a path, a program on PATH, or a library such as "libc". The result is for free(). */
MUST_USE struct pevkit_error *probe_site_file(const struct scanner *scanner, struct word name,
                                              char **path);

/* `function` is a symbol, or an address as the file's symbols give it. */
MUST_USE struct pevkit_error *probe_site_offset(const struct scanner *scanner, const char *path,
                                                struct word function, uint64_t *offset);
