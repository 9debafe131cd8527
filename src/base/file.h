/* Whole-file reads and complete writes. */
#pragma once

#include "base/buffer.h"

/* Reads to the end, refusing more than `limit` bytes. `name` is for messages. */
MUST_USE struct pevkit_error *file_read_descriptor(int fd, const char *name, size_t limit,
                                                   struct buffer *contents);
MUST_USE struct pevkit_error *file_read(const char *path, size_t limit, struct buffer *contents);

/* Reads a short file into `text`, without its trailing white space. Sets errno on failure. */
MUST_USE PRINTF_LIKE(3) bool file_read_short(char *text, size_t size, const char *path_format, ...);

MUST_USE struct pevkit_error *file_write_all(int fd, const char *name, const void *bytes,
                                             size_t size);

/* Removes a folder and all that it can below it, following no link and crossing no mount. */
void file_remove_tree(const char *path);
