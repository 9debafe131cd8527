/* Comparing, printing and finding build ids. */
#pragma once

#include "base/cursor.h"
#include <pevkit/record.h>

/* Old recordings pad a short id with zeros, so these count as equal. An unknown id equals none. */
bool build_id_equal(const struct pevkit_build_id *a, const struct pevkit_build_id *b);

/* Keeps as many bytes as a recording would. */
struct pevkit_build_id build_id_from_bytes(const void *bytes, size_t size);

/* The id among ELF notes that are padded to `alignment`; its size is 0 if there is none. */
struct pevkit_build_id build_id_from_notes(struct cursor notes, uint64_t alignment);

struct build_id_text {
    char text[2 * sizeof((struct pevkit_build_id){0}.bytes) + 1];
};

struct build_id_text build_id_text(const struct pevkit_build_id *build_id);
