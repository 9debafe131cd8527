/* Sorted lists of the names in the kernel's folders. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

/* All zeros is empty. */
struct name_list {
    VECTOR(const char *) list;
    struct arena storage;
};

void name_list_deinit(struct name_list *names);
DEFINE_AUTO_VALUE(name_list)

MUST_USE struct pevkit_error *name_list_add(struct name_list *names, const char *name);

/* Numbers within names sort by value. */
void name_list_sort(struct name_list *names);

/* Adds the entries of `path`, which is relative to `parent` as for openat. It may be absent. */
MUST_USE struct pevkit_error *directory_list(int parent, const char *path, struct name_list *names);
