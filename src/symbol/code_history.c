#include "symbol/code_history.h"

#include "base/text.h"

/* No user address has this bit. Below it are a place in the list and 32 bits of offset. */
#define DATED (UINT64_C(1) << 63)

void code_history_deinit(struct code_history *history)
{
    vector_deinit(&history->list);
    symbol_table_deinit(&history->so_far);
    symbol_table_deinit(&history->reversed);
}

static struct pevkit_error *find_latest(struct code_history *history, uint64_t time,
                                        uint64_t address, struct symbol **found)
{
    for (size_t next = history->so_far.symbols.count;
         next < history->list.count && history->list.items[next].since <= time; next++)
        TRY(symbol_table_add(&history->so_far, history->list.items[next].symbol));
    return symbol_table_find(&history->so_far, address, found);
}

struct pevkit_error *code_history_date(struct code_history *history, uint64_t time,
                                       uint64_t *address)
{
    history->is_dated = true;
    struct symbol *found;
    TRY(find_latest(history, time, *address, &found));
    if (found && *address - found->offset < UINT32_MAX)
        *address = DATED | (uint64_t)(found - history->so_far.symbols.items) << 32 |
                   (*address - found->offset);
    return NULL;
}

static struct pevkit_error *find_earliest(struct code_history *history, uint64_t address,
                                          struct symbol **found)
{
    if (history->reversed.symbols.count != history->list.count) {
        symbol_table_deinit(&history->reversed);
        for (size_t i = history->list.count; i-- > 0;)
            TRY(symbol_table_add(&history->reversed, history->list.items[i].symbol));
    }
    return symbol_table_find(&history->reversed, address, found);
}

struct pevkit_error *code_history_find(struct code_history *history, uint64_t offset,
                                       struct symbol *symbol)
{
    if (history->is_dated) {
        size_t place = (offset & ~DATED) >> 32;
        if (!(offset & DATED) || place >= history->list.count ||
            !*history->list.items[place].symbol.name)
            return NULL;
        *symbol = history->list.items[place].symbol;
        symbol->offset = offset >> 32 << 32;
        return NULL;
    }
    struct symbol *latest;
    struct symbol *earliest;
    TRY(find_latest(history, UINT64_MAX, offset, &latest));
    TRY(find_earliest(history, offset, &earliest));
    if (latest && earliest && *latest->name && text_equal(latest->name, earliest->name))
        *symbol = *latest;
    return NULL;
}
