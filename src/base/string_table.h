/* Interns strings: equal strings get one id, counted from 0, and one stable copy. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/vector.h"

/* All zeros is an empty table. */
struct string_table {
    VECTOR(const char *) strings;
    struct hash_map ids_by_hash;
    struct arena storage;
};

void string_table_deinit(struct string_table *table);
DEFINE_AUTO_VALUE(string_table)

MUST_USE struct pevkit_error *string_table_intern(struct string_table *table, const char *text,
                                                  uint32_t *id);

/* Interns the text and gives the table's copy of it. */
MUST_USE struct pevkit_error *string_table_keep(struct string_table *table, const char *text,
                                                const char **copy);

static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
    return table->strings.items[id];
}
