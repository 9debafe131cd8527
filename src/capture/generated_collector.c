#include "capture/generated_collector.h"

#include "kernel/tasks.h"
#include "symbol/generated_names.h"

struct sampled_process {
    struct module *module;
    struct range_map addresses;
    bool has_ended;
};

void generated_collector_deinit(struct generated_collector *collector)
{
    hash_map_for_each(entry, &collector->processes) {
        struct sampled_process *process = entry->pointer;
        if (process)
            range_map_deinit(&process->addresses);
        free(process);
    }
    hash_map_deinit(&collector->processes);
}

struct pevkit_error *generated_collector_add(struct generated_collector *collector,
                                             struct location location)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(&collector->processes, location.module->pid, &entry));
    if (!entry->pointer)
        TRY_ALLOC(entry->pointer = calloc(1, sizeof(struct sampled_process)));
    struct sampled_process *process = entry->pointer;
    process->module = location.module;
    process->has_ended = false;
    return range_map_add(&process->addresses, location.offset, location.offset + 1, 0);
}

static struct pevkit_error *update(struct sampled_process *process, struct symbolizer *symbolizer)
{
    if (!process || process->has_ended)
        return NULL;
    process->has_ended = task_has_exited((pid_t)process->module->pid, true);
    struct generated_names *names;
    TRY(symbolizer_generated_names(symbolizer, process->module, &names));
    TRY(generated_names_update(names));
    if (process->has_ended)
        runtime_files_release(names->files);
    return NULL;
}

struct pevkit_error *generated_collector_note_exit(struct generated_collector *collector,
                                                   struct symbolizer *symbolizer, uint32_t pid)
{
    return update(hash_map_find_pointer(&collector->processes, pid), symbolizer);
}

struct pevkit_error *generated_collector_update(struct generated_collector *collector,
                                                struct symbolizer *symbolizer)
{
    hash_map_for_each(entry, &collector->processes)
        TRY(update(entry->pointer, symbolizer));
    return NULL;
}

static bool was_sampled(const struct range_map *sorted, const struct symbol *symbol)
{
    size_t low = 0;
    for (size_t high = sorted->ranges.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted->ranges.items[middle].start < symbol->offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->ranges.count &&
           sorted->ranges.items[low].start - symbol->offset < symbol->size;
}

static struct pevkit_error *store(struct sampled_process *process, struct symbolizer *symbolizer,
                                  struct perfdata_writer *writer)
{
    struct generated_names *names;
    TRY(symbolizer_generated_names(symbolizer, process->module, &names));
    TRY(range_map_sort(&process->addresses));
    struct placed_code code;
    for (size_t i = 0; generated_names_get(names, i, &code); i++)
        if (was_sampled(&process->addresses, &code.symbol))
            TRY(perfdata_writer_add_name(writer, &(struct stored_name){.pid = process->module->pid,
                                                                       .since = code.since,
                                                                       .offset = code.symbol.offset,
                                                                       .size = code.symbol.size,
                                                                       .name = code.symbol.name}));
    return NULL;
}

struct pevkit_error *generated_collector_store(struct generated_collector *collector,
                                               struct symbolizer *symbolizer,
                                               struct perfdata_writer *writer)
{
    hash_map_for_each(entry, &collector->processes)
        if (entry->pointer)
            TRY(store(entry->pointer, symbolizer, writer));
    return NULL;
}
