/* Which Debian package holds a file's debug information. */
#pragma once

/* For free(); or NULL. Only packages whose names begin like the file's are searched. */
char *debian_debug_package(const char *path);
