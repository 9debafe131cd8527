/* A map from any 64-bit key to a 64-bit value or a pointer. All zeros is an empty map. */
#pragma once

#include "base/error.h"
#include <stdint.h>

struct hash_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

/*
 * Linear probing. Key 0 marks a free slot, so that key's own entry lies after the last slot.
 * Slots are chosen with a secret of the process, so that no file can bring keys that collide.
 */
struct hash_map {
    struct hash_entry *slots;
    size_t slot_count;
    size_t count;
    uint64_t secret;
    bool has_zero_key;
};

void hash_map_deinit(struct hash_map *map);
DEFINE_AUTO_VALUE(hash_map)

/* It has no secret: it only mixes. */
static inline uint64_t hash_u64(uint64_t key)
{
    unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15U;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* It differs from one process to the next, so it is for keys, and not for output. */
uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_bytes_with_secret(uint64_t secret, const void *bytes, size_t size);

static inline size_t hash_map_home(const struct hash_map *map, uint64_t key)
{
    return hash_u64(key ^ map->secret) & (map->slot_count - 1);
}

static inline uint64_t hash_key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* An entry stays valid until the next insertion or removal. */
static inline struct hash_entry *hash_map_find(const struct hash_map *map, uint64_t key)
{
    if (UNLIKELY(key == 0))
        return map->has_zero_key ? &map->slots[map->slot_count] : NULL;
    if (UNLIKELY(!map->slots))
        return NULL;
    size_t mask = map->slot_count - 1;
    for (size_t slot = hash_map_home(map, key); map->slots[slot].key; slot = (slot + 1) & mask)
        if (map->slots[slot].key == key)
            return &map->slots[slot];
    return NULL;
}

static inline void *hash_map_find_pointer(const struct hash_map *map, uint64_t key)
{
    const struct hash_entry *entry = hash_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* Finds the key's entry, or adds it with the value 0. */
MUST_USE struct pevkit_error *hash_map_entry(struct hash_map *map, uint64_t key,
                                             struct hash_entry **entry);
MUST_USE struct pevkit_error *hash_map_put(struct hash_map *map, uint64_t key, uint64_t value);
MUST_USE struct pevkit_error *hash_map_put_pointer(struct hash_map *map, uint64_t key,
                                                   void *pointer);
void hash_map_remove(struct hash_map *map, uint64_t key);

/* The entry after `previous`, or the first for NULL, in an order that differs between runs. */
struct hash_entry *hash_map_next(const struct hash_map *map, const struct hash_entry *previous);

#define hash_map_for_each(entry, map)                                                              \
    for (struct hash_entry * (entry) = hash_map_next((map), NULL); (entry);                        \
         (entry) = hash_map_next((map), (entry)))
