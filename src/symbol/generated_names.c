#include "symbol/generated_names.h"

#include "kernel/process_owner.h"

void generated_names_deinit(struct generated_names *names)
{
    code_history_deinit(&names->stored_history);
    symbol_table_deinit(&names->stored_map);
    jit_dump_deinit(&names->dump);
    jit_map_deinit(&names->map);
}

struct pevkit_error *generated_names_add_stored(struct generated_names *names,
                                                struct placed_code code)
{
    if (code.since == PLACED_BY_MAP)
        return symbol_table_add(&names->stored_map, code.symbol);
    names->stored_lacks_times |= code.since == PLACED_AT_UNKNOWN_TIME;
    return vector_push(&names->stored_history.list, code);
}

struct pevkit_error *generated_names_update(struct generated_names *names)
{
    if (names->is_elsewhere)
        return NULL;
    struct runtime_files *files = names->files;
    if (!files->inner_pid)
        process_read_identity(files->pid, &files->owner, &files->inner_pid);
    TRY(jit_dump_update(&names->dump, files));
    return jit_map_update(&names->map, files);
}

static struct code_history *history_of(struct generated_names *names)
{
    return names->stored_history.list.count ? &names->stored_history : &names->dump.history;
}

/* A runtime that outlived the recorder may have written out more of the same jitdump since. */
static void prefer_dump_if_same(struct generated_names *names)
{
    if (names->stored_history.list.count == 0)
        return;
    const struct placed_code *last = &vector_last(&names->stored_history.list);
    vector_for_each(code, &names->dump.history.list) {
        if (code->since == last->since && code->symbol.offset == last->symbol.offset) {
            code_history_deinit(&names->stored_history);
            return;
        }
    }
}

struct pevkit_error *generated_names_date(struct generated_names *names, uint64_t time,
                                          uint64_t *address)
{
    if (!names->files->dump_path)
        return NULL;
    if (!names->has_read_for_dates) {
        TRY(generated_names_update(names));
        prefer_dump_if_same(names);
    }
    names->has_read_for_dates = true;
    if (names->stored_history.list.count ? names->stored_lacks_times : names->dump.lacks_times)
        return NULL;
    return code_history_date(history_of(names), time, address);
}

static struct pevkit_error *find_in(struct code_history *history, struct symbol_table *map,
                                    uint64_t offset, struct symbol *symbol)
{
    TRY(code_history_find(history, offset, symbol));
    struct symbol *found = NULL;
    if (!symbol->name)
        TRY(symbol_table_find(map, offset, &found));
    if (found)
        *symbol = *found;
    return NULL;
}

struct pevkit_error *generated_names_find(struct generated_names *names, uint64_t offset,
                                          struct symbol *symbol)
{
    TRY(find_in(&names->stored_history, &names->stored_map, offset, symbol));
    if (symbol->name)
        return NULL;
    TRY(generated_names_update(names));
    return find_in(history_of(names), &names->map.table, offset, symbol);
}

bool generated_names_get(const struct generated_names *names, size_t index,
                         struct placed_code *code)
{
    size_t dumped = names->dump.history.list.count;
    if (index < dumped)
        *code = names->dump.history.list.items[index];
    else if (index - dumped < names->map.table.symbols.count)
        *code = (struct placed_code){names->map.table.symbols.items[index - dumped], PLACED_BY_MAP};
    else
        return false;
    return true;
}

const char *generated_names_missing_reason(struct generated_names *names)
{
    error_discard(generated_names_update(names));
    const struct code_history *history = history_of(names);
    if (names->dump.problem || names->map.problem)
        return names->dump.problem ?: names->map.problem;
    if (history->list.count && !history->is_dated)
        return "An address that held several functions is named only in a file, not a pipe, "
               "whose times are the jitdump's (perf record -k mono).";
    if (history->list.count || names->stored_map.symbols.count || names->map.table.symbols.count)
        return "The runtime did not list all the code that it generated.";
    return "The code was generated at run time. Have the runtime name it, as with node --perf-prof "
           "or --perf-basic-prof, or java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.";
}
