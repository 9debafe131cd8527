/* Finds the files that hold a binary's debug information. Each is verified, or it is not used. */
#pragma once

#include "object/debug_server.h"
#include "object/file_root.h"
#include "object/image.h"

/* Where a file lies. Its companions are looked for below the same root, then below ours. */
struct file_place {
    const struct file_root *root;
    char *path;
    struct debug_server *server; /* asked last; may be NULL */
};

/* By build id, debuglink, then server. Sets *found_path, for free(). */
struct image *debug_file_find(struct image *binary, const struct file_place *place,
                              char **found_path);

/* The file of shared DWARF that dwz made, named by the contents of .gnu_debugaltlink. */
struct image *debug_file_find_shared(const Elf_Data *link, const struct file_place *place);

/* The symbols that MiniDebugInfo packs into the binary. */
struct image *debug_file_unpack_mini(struct image *binary);

/* A file of perf's build-id cache, such as "elf" or "debug", for free(); or NULL. */
char *debug_file_cache_path(const struct pevkit_build_id *build_id, const char *name);
