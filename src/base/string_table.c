#include "base/string_table.h"

void string_table_deinit(struct string_table *table)
{
    vector_deinit(&table->strings);
    hash_map_deinit(&table->ids_by_hash);
    arena_deinit(&table->storage);
}

struct pevkit_error *string_table_intern(struct string_table *table, const char *text, uint32_t *id)
{
    size_t length = strlen(text);
    uint64_t key = hash_bytes(text, length);
    /* A string whose hash another has taken moves on to the next key. */
    for (const struct hash_entry *entry; (entry = hash_map_find(&table->ids_by_hash, key)); key++) {
        *id = (uint32_t)entry->value;
        if (strcmp(string_table_get(table, *id), text) == 0)
            return NULL;
    }
    const char *copy = arena_copy(&table->storage, text, length);
    TRY_ALLOC(copy);
    *id = (uint32_t)table->strings.count;
    TRY(vector_push(&table->strings, copy));
    return hash_map_put(&table->ids_by_hash, key, *id);
}

struct pevkit_error *string_table_keep(struct string_table *table, const char *text,
                                       const char **copy)
{
    uint32_t id;
    TRY(string_table_intern(table, text, &id));
    *copy = string_table_get(table, id);
    return NULL;
}
