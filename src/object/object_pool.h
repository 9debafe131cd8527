/* Owns objects, and knows each file again, so that one with many paths is read once. */
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "object/object.h"
#include <sys/stat.h>

/* It is compared as bytes, so it has no padding. */
struct file_identity {
    uint64_t device;
    uint64_t inode; /* which no other file can get while an object maps this one */
    int64_t size;
    struct timespec modified;
    const struct file_root *root; /* where its debug files are sought */
};

struct file_identity file_identity_of(const struct stat *status, const struct file_root *root);

struct pooled_object {
    struct object *object;
    struct file_identity identity;
};

/* All zeros is empty. */
struct object_pool {
    VECTOR(struct pooled_object) objects;
    struct hash_map newest; /* positions, by the hash of their identity */
};

void object_pool_deinit(struct object_pool *pool);

/* Takes the object, on failure too. One without an identity is never found. */
MUST_USE struct pevkit_error *object_pool_add(struct object_pool *pool, struct object *object,
                                              const struct file_identity *identity);

/* NULL if there is none, or if its file has been written over. */
struct object *object_pool_find(const struct object_pool *pool,
                                const struct file_identity *identity);
