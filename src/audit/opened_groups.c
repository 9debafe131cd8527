#include "audit/opened_groups.h"

struct placed_open {
    const struct pevkit_audited_open *open;
    size_t index;
    size_t leader_index;
};

static int compare_by_group(const void *a, const void *b)
{
    const struct placed_open *first = a;
    const struct placed_open *second = b;
    return COMPARE(first->leader_index, second->leader_index)
               ?: COMPARE(first->index, second->index);
}

static struct pevkit_error *add_group(struct opened_groups *groups, struct hash_map *seen,
                                      const struct placed_open *members, size_t size,
                                      bool tells_cpus_apart)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++) {
        struct opened_event event = {.open = members[i].open, .group_size = i ? 0 : size};
        for (size_t key = 0; expectation_key(&event.open->call, key, &event.values[key]);)
            key++;
        if (!tells_cpus_apart && event.open->call.cpu > 0)
            event.values[KEY_CPU] = 0;
        hash = hash_u64(hash + 1) ^ hash_bytes(event.values, sizeof event.values);
        TRY(vector_push(&groups->list, event));
    }
    if (hash_map_find(seen, hash))
        groups->list.count -= size;
    return hash_map_put(seen, hash, 1);
}

struct pevkit_error *opened_groups_collect(const struct pevkit_audit *audit, bool tells_cpus_apart,
                                           struct opened_groups *groups)
{
    AUTO_VECTOR VECTOR(struct placed_open) kept = {0};
    AUTO(hash_map) struct hash_map indexes = {0};
    const struct pevkit_audited_open *open;
    for (size_t i = 0; (open = pevkit_audit_get(audit, i)); i++) {
        if (!open_is_kept(open))
            continue;
        const struct hash_entry *leader = hash_map_find(&indexes, (uintptr_t)open->leader);
        TRY(vector_push(&kept, (struct placed_open){open, i, leader ? leader->value : i}));
        TRY(hash_map_put(&indexes, (uintptr_t)open, i));
    }
    vector_sort(&kept, compare_by_group);
    AUTO(hash_map) struct hash_map seen = {0};
    for (size_t first = 0, end = 0; first < kept.count; first = end) {
        while (end < kept.count && kept.items[end].leader_index == kept.items[first].leader_index)
            end++;
        TRY(add_group(groups, &seen, &kept.items[first], end - first, tells_cpus_apart));
    }
    return NULL;
}
