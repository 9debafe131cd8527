/* Opens paths that other people chose: ordinary files only, and never by blocking. */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>

/* The folder that absolute paths start from. A NULL root is our own. */
struct file_root {
    int fd;
    bool confined; /* neither a symlink nor ".." leads out of it */
};

/*
 * A descriptor for reading, or -1 with errno set. FIFOs, devices and the kernel's own files are
 * never opened, and give ENODEV.
 */
MUST_USE int file_root_open(const struct file_root *root, const char *path);

/* Its two steps: an O_PATH descriptor of anything at the path, which the second takes. */
MUST_USE int file_root_find(const struct file_root *root, const char *path);
MUST_USE int file_open_ordinary(int place);
