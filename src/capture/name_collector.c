#include "capture/name_collector.h"

#include "base/hash_map.h"
#include "base/vector.h"
#include "capture/generated_collector.h"

/* Two sets of offsets. */
struct module_progress {
    struct hash_map looked_up;
    struct hash_map stored_functions;
};

struct name_collector {
    struct symbolizer *symbolizer;
    VECTOR(struct module_progress) modules;
    struct generated_collector generated;
    VECTOR(struct location) postponed; /* their symbols are still loading */
};

struct pevkit_error *name_collector_create(bool kernel_sampled, struct name_collector **collector)
{
    AUTO(symbolizer) struct symbolizer *symbolizer = NULL;
    TRY(symbolizer_create(&symbolizer));
    if (kernel_sampled)
        TRY(symbolizer_use_running_kernel(symbolizer));
    TRY_ALLOC(*collector = calloc(1, sizeof **collector));
    (*collector)->symbolizer = TAKE(symbolizer);
    return NULL;
}

void name_collector_forget(struct name_collector *collector)
{
    vector_for_each(module, &collector->modules) {
        hash_map_deinit(&module->looked_up);
        hash_map_deinit(&module->stored_functions);
    }
}

void name_collector_destroy(struct name_collector *collector)
{
    if (!collector)
        return;
    name_collector_forget(collector);
    vector_deinit(&collector->modules);
    vector_deinit(&collector->postponed);
    generated_collector_deinit(&collector->generated);
    symbolizer_destroy(collector->symbolizer);
    free(collector);
}

static struct pevkit_error *store_name(struct name_collector *collector, struct location location,
                                       struct perfdata_writer *writer)
{
    struct module_progress *progress = &collector->modules.items[location.module->id];
    struct symbol symbol;
    TRY(symbolizer_find_symbol(collector->symbolizer, location, &symbol));
    if (!symbol.name || hash_map_find(&progress->stored_functions, symbol.offset))
        return NULL;
    TRY(hash_map_put(&progress->stored_functions, symbol.offset, 0));
    return perfdata_writer_add_name(writer, &(struct stored_name){
                                                .module_path = location.module->path,
                                                .build_id = location.module->build_id,
                                                .offset = symbol.offset,
                                                .size = symbol.size,
                                                .name = symbol.name,
                                            });
}

static struct pevkit_error *add_location(struct name_collector *collector, struct location location,
                                         struct perfdata_writer *writer)
{
    TRY(vector_extend_to(&collector->modules, location.module->id + 1));
    struct hash_map *looked_up = &collector->modules.items[location.module->id].looked_up;
    if (LIKELY(hash_map_find(looked_up, location.offset)))
        return NULL;
    TRY(hash_map_put(looked_up, location.offset, 0));
    if (location.module->kind == MODULE_ANONYMOUS)
        return generated_collector_add(&collector->generated, location);
    if (!symbolizer_is_ready(collector->symbolizer, location))
        return vector_push(&collector->postponed, location);
    return store_name(collector, location, writer);
}

struct pevkit_error *name_collector_add_stack(struct name_collector *collector,
                                              const struct sample_stack *stack,
                                              struct perfdata_writer *writer)
{
    for (size_t i = 0; i < stack->count; i++) {
        struct location location = stack->frames[i].location;
        location.offset -= stack->frames[i].is_return_address;
        if (location.module)
            TRY(add_location(collector, location, writer));
    }
    return NULL;
}

struct pevkit_error *name_collector_complete(struct name_collector *collector,
                                             struct perfdata_writer *writer)
{
    while (collector->postponed.count)
        TRY(store_name(collector, collector->postponed.items[--collector->postponed.count],
                       writer));
    return generated_collector_update(&collector->generated, collector->symbolizer);
}

struct pevkit_error *name_collector_note_exit(struct name_collector *collector, uint32_t pid)
{
    return generated_collector_note_exit(&collector->generated, collector->symbolizer, pid);
}

struct pevkit_error *name_collector_finish(struct name_collector *collector,
                                           struct perfdata_writer *writer)
{
    TRY(name_collector_complete(collector, writer));
    return generated_collector_store(&collector->generated, collector->symbolizer, writer);
}
