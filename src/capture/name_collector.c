#include "capture/name_collector.h"

#include "base/hash_map.h"
#include "base/vector.h"
#include "capture/generated_collector.h"

/* All of these hold offsets. */
struct module_progress {
    struct module *module;
    struct hash_map seen;
    struct hash_map stored_functions;
    VECTOR(uint64_t) postponed;
};

struct name_collector {
    struct symbolizer *symbolizer;
    VECTOR(struct module_progress) modules;
    struct generated_collector generated;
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
        hash_map_deinit(&module->seen);
        hash_map_deinit(&module->stored_functions);
        vector_deinit(&module->postponed);
    }
}

void name_collector_destroy(struct name_collector *collector)
{
    if (!collector)
        return;
    name_collector_forget(collector);
    vector_deinit(&collector->modules);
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
    struct module_progress *progress = &collector->modules.items[location.module->id];
    if (LIKELY(hash_map_find(&progress->seen, location.offset)))
        return NULL;
    progress->module = location.module;
    TRY(hash_map_put(&progress->seen, location.offset, 0));
    if (location.module->kind == MODULE_ANONYMOUS)
        return generated_collector_add(&collector->generated, location);
    /* A file's first lookup reads its symbols, while it is still there to be read. */
    if (location.module->kind == MODULE_KERNEL
            ? symbolizer_is_ready(collector->symbolizer, location)
            : progress->seen.count == 1)
        return store_name(collector, location, writer);
    return vector_push(&progress->postponed, location.offset);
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
    vector_for_each(progress, &collector->modules) {
        vector_for_each(offset, &progress->postponed)
            TRY(store_name(collector, (struct location){progress->module, *offset}, writer));
        progress->postponed.count = 0;
    }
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
