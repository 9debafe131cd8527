#include "base/hash_map.h"

#include <stdatomic.h>
#include <sys/auxv.h>

enum {
    FIRST_SLOT_COUNT = 16,
    RANDOM_SIZE = 16
};

void hash_map_deinit(struct hash_map *map)
{
    free(map->slots);
    *map = (struct hash_map){0};
}

/* From the random bytes that the kernel gives a program, so that racing threads agree. */
static uint64_t process_secret(void)
{
    static _Atomic uint64_t known;
    uint64_t secret = atomic_load_explicit(&known, memory_order_relaxed);
    if (LIKELY(secret))
        return secret;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number */
    secret = hash_bytes_with_secret(0, (const void *)getauxval(AT_RANDOM), RANDOM_SIZE);
    atomic_store_explicit(&known, secret, memory_order_relaxed);
    return secret;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return hash_bytes_with_secret(process_secret(), bytes, size);
}

uint64_t hash_bytes_with_secret(uint64_t secret, const void *bytes, size_t size)
{
    const uint8_t *position = bytes;
    uint64_t hash = hash_u64(secret + size + 1);
    for (; size >= sizeof hash; size -= sizeof hash, position += sizeof hash) {
        uint64_t word;
        memcpy(&word, position, sizeof word);
        hash = hash_u64(hash ^ word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++)
        tail = tail << 8 | position[i];
    return hash_u64(hash ^ tail);
}

static struct hash_entry *free_slot_for(const struct hash_map *map, uint64_t key)
{
    if (key == 0)
        return &map->slots[map->slot_count];
    size_t mask = map->slot_count - 1;
    size_t slot = hash_map_home(map, key);
    while (map->slots[slot].key)
        slot = (slot + 1) & mask;
    return &map->slots[slot];
}

static struct pevkit_error *grow(struct hash_map *map)
{
    struct hash_map grown = *map;
    grown.slot_count = map->slots ? map->slot_count * 2 : FIRST_SLOT_COUNT;
    grown.secret = process_secret();
    TRY_ALLOC(grown.slots = calloc(grown.slot_count + 1, sizeof *grown.slots));
    hash_map_for_each(entry, map)
        *free_slot_for(&grown, entry->key) = *entry;
    free(map->slots);
    *map = grown;
    return NULL;
}

struct pevkit_error *hash_map_entry(struct hash_map *map, uint64_t key, struct hash_entry **entry)
{
    *entry = hash_map_find(map, key);
    if (*entry)
        return NULL;
    if (map->count >= map->slot_count / 8 * 5)
        TRY(grow(map));
    *entry = free_slot_for(map, key);
    **entry = (struct hash_entry){.key = key};
    map->has_zero_key |= key == 0;
    map->count++;
    return NULL;
}

struct pevkit_error *hash_map_put(struct hash_map *map, uint64_t key, uint64_t value)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(map, key, &entry));
    entry->value = value;
    return NULL;
}

struct pevkit_error *hash_map_put_pointer(struct hash_map *map, uint64_t key, void *pointer)
{
    return hash_map_put(map, key, (uintptr_t)pointer);
}

void hash_map_remove(struct hash_map *map, uint64_t key)
{
    struct hash_entry *entry = hash_map_find(map, key);
    if (!entry)
        return;
    map->count--;
    if (key == 0) {
        map->has_zero_key = false;
        return;
    }
    /* Close the gap with each later entry of the run that a probe would no longer reach. */
    size_t mask = map->slot_count - 1;
    size_t gap = (size_t)(entry - map->slots);
    for (size_t slot = (gap + 1) & mask; map->slots[slot].key; slot = (slot + 1) & mask) {
        size_t home = hash_map_home(map, map->slots[slot].key);
        if (((slot - home) & mask) >= ((slot - gap) & mask)) {
            map->slots[gap] = map->slots[slot];
            gap = slot;
        }
    }
    map->slots[gap].key = 0;
}

struct hash_entry *hash_map_next(const struct hash_map *map, const struct hash_entry *previous)
{
    size_t slot = previous ? (size_t)(previous - map->slots) + 1 : 0;
    for (; slot < map->slot_count; slot++)
        if (map->slots[slot].key)
            return &map->slots[slot];
    return slot == map->slot_count && map->has_zero_key ? &map->slots[slot] : NULL;
}
