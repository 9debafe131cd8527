#include "symbol/symbol_table.h"

#include "base/text.h"

void symbol_table_deinit(struct symbol_table *table)
{
    vector_for_each(run, &table->runs)
        range_map_deinit(&run->map);
    vector_deinit(&table->runs);
    vector_deinit(&table->symbols);
    table->indexed_count = 0;
}

/* Short runs are joined, so a symbol is indexed O(log n) times however adds and searches mix. */
struct pevkit_error *symbol_table_index(struct symbol_table *table)
{
    size_t count = table->symbols.count;
    if (table->indexed_count == count)
        return NULL;
    while (table->runs.count > 0 && table->indexed_count - vector_last(&table->runs).first <=
                                        2 * (count - table->indexed_count)) {
        table->indexed_count = vector_last(&table->runs).first;
        range_map_deinit(&vector_last(&table->runs).map);
        table->runs.count--;
    }
    AUTO(range_map) struct range_map map = {0};
    TRY(vector_reserve(&map.ranges, count - table->indexed_count));
    for (size_t i = table->indexed_count; i < count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        TRY(range_map_add(&map, symbol->offset, symbol->offset + symbol->size, i));
    }
    TRY(range_map_finish(&map));
    TRY(vector_push(&table->runs, (struct symbol_run){table->indexed_count, map}));
    map = (struct range_map){0};
    table->indexed_count = count;
    return NULL;
}

struct pevkit_error *symbol_table_find(struct symbol_table *table, uint64_t address,
                                       struct symbol **symbol)
{
    *symbol = NULL;
    TRY(symbol_table_index(table));
    for (size_t i = table->runs.count; i > 0 && !*symbol; i--) {
        const struct range *range = range_map_find(&table->runs.items[i - 1].map, address);
        if (range)
            *symbol = &table->symbols.items[range->value];
    }
    return NULL;
}

bool alias_is_better(struct alias alias, struct alias other)
{
    /* The vDSO's plain names are libc's too, and a stack would show both. */
    int order = COMPARE(text_starts_with(other.name, VDSO_PREFIX),
                        text_starts_with(alias.name, VDSO_PREFIX));
    if (order == 0)
        order = COMPARE(strspn(alias.name, "_"), strspn(other.name, "_"));
    if (order == 0)
        order = COMPARE(alias.is_local, other.is_local);
    if (order == 0)
        order = COMPARE(alias.is_obsolete, other.is_obsolete);
    if (order == 0)
        order = COMPARE(strcspn(alias.name, "@"), strcspn(other.name, "@"));
    if (order == 0)
        order = strcmp(alias.name, other.name);
    return order < 0;
}
