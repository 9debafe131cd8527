/* Vectors in which items with equal keys share one 32-bit id. All zeros is an empty one. */
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"

#define NO_ID UINT32_MAX

#define INTERNED(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
        struct hash_map ids;                                                                       \
    }

/* Appends an item that `intern` will not find. Returns an error or NULL, and may move the items. */
#define interned_append(table, id, item)                                                           \
    ((*(id) = (uint32_t)(table)->count) == NO_ID ? interned_are_too_many()                         \
                                                 : vector_push((table), item))

/*
 * Finds the item or appends it. Its key is its members up to `last_key_member`, which must have no
 * padding between them. Returns an error or NULL, and may move the items.
 */
#define intern(table, last_key_member, id, ...)                                                    \
    ({                                                                                             \
        __typeof__(*(table)->items) item_ = (__VA_ARGS__);                                         \
        size_t key_size_ = offsetof(__typeof__(item_), last_key_member) +                          \
                           sizeof(__typeof__(item_.last_key_member));                              \
        uint64_t free_hash_;                                                                       \
        *(id) = interned_find(&(table)->ids, (table)->items, sizeof item_, &item_, key_size_,      \
                              &free_hash_);                                                        \
        struct pevkit_error *intern_error_ = NULL;                                                 \
        if (*(id) == NO_ID) {                                                                      \
            intern_error_ = interned_append(table, id, item_);                                     \
            if (!intern_error_)                                                                    \
                intern_error_ = hash_map_put(&(table)->ids, free_hash_, *(id));                    \
        }                                                                                          \
        intern_error_;                                                                             \
    })

#define interned_deinit(table)                                                                     \
    do {                                                                                           \
        vector_deinit(table);                                                                      \
        hash_map_deinit(&(table)->ids);                                                            \
    } while (0)

/* A key of 8 bytes is its own hash. A longer one whose hash is taken tries the next. */
static inline uint32_t interned_find(const struct hash_map *ids, const void *items,
                                     size_t item_size, const void *key, size_t key_size,
                                     uint64_t *hash)
{
    if (key_size == sizeof *hash)
        memcpy(hash, key, sizeof *hash);
    else
        *hash = hash_bytes(key, key_size);
    for (const struct hash_entry *entry; items && (entry = hash_map_find(ids, *hash)); ++*hash)
        if (key_size == sizeof *hash ||
            memcmp((const char *)items + entry->value * item_size, key, key_size) == 0)
            return (uint32_t)entry->value;
    return NO_ID;
}

static inline struct pevkit_error *interned_are_too_many(void)
{
    return error_new(PEVKIT_ERROR_LIMIT, "a profile holds at most 4 billion distinct frames");
}
