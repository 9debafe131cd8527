#include "profile/shared_names.h"

#include "base/build_id.h"
#include "kernel/identity.h"

struct pevkit_error *shared_names_init(struct shared_names *names,
                                       const struct sample_settings *settings)
{
    TRY(module_table_create(&names->modules));
    module_table_allow_fetching(names->modules);
    if (settings->symfs)
        TRY(module_table_set_symfs(names->modules, settings->symfs));
    return site_table_init(&names->sites, settings->no_inline, settings->with_lines);
}

void shared_names_deinit(struct shared_names *names)
{
    site_table_deinit(&names->sites);
    module_table_destroy(TAKE(names->modules));
    string_table_deinit(&names->build_ids);
    vector_deinit(&names->builds);
}

void shared_names_forget_sites(struct shared_names *names)
{
    vector_for_each(site, &names->sites.sites)
        site->source_count = 0;
    names->sites.sources.count = 0;
    names->found_late = false;
}

static struct pevkit_error *find_shared_module(struct shared_names *names, const struct module *own,
                                               struct module **shared)
{
    TRY(module_table_intern_equal(names->modules, own, shared));
    if (!own->build_id.size) {
        module_object(*shared); /* now, while the table has this recording's origin */
        return NULL;
    }
    uint32_t id;
    TRY(string_table_intern(&names->build_ids, build_id_text(&own->build_id).text, &id));
    if (id == names->builds.count)
        TRY(vector_push(&names->builds, *shared));
    struct module **build = &names->builds.items[id];
    if (!module_object(*build) && module_object(*shared)) {
        *build = *shared;
        names->found_late = true;
    }
    *shared = *build;
    return NULL;
}

/* A name that one recording stored serves every recording of that build. */
static struct pevkit_error *learn_stored_name(struct shared_names *names, struct site *shared,
                                              struct site_table *table, const struct site *own)
{
    struct symbol stored;
    struct symbol known;
    TRY(symbolizer_find_stored(table->symbolizer, own->location, &stored));
    TRY(symbolizer_find_stored(names->sites.symbolizer, shared->location, &known));
    if (!stored.name || (known.name && shared->source_count == 0))
        return NULL;
    shared->source_count = 0;
    return known.name
               ? NULL
               : symbolizer_add_stored(names->sites.symbolizer, shared->location.module, &stored);
}

static struct pevkit_error *name_site(struct shared_names *names, struct module *module,
                                      struct site_table *table, struct site *own)
{
    struct stack_frame frame = {.location = {module, own->location.offset}};
    uint32_t id;
    TRY(site_table_intern(&names->sites, &(struct sample_stack){.frames = &frame, .count = 1}, 0,
                          &id));
    struct site *shared = &names->sites.sites.items[id];
    if (!shared->symbol.name)
        TRY(learn_stored_name(names, shared, table, own));
    TRY(site_table_name(&names->sites, id));
    own->is_named_elsewhere = true;
    own->symbol = shared->symbol;
    own->first_source = (uint32_t)table->sources.count;
    own->source_count = shared->source_count;
    for (uint32_t i = 0; i < shared->source_count; i++)
        TRY(vector_push(&table->sources, names->sites.sources.items[shared->first_source + i]));
    return NULL;
}

/* Each boot moves the kernel, so its symbols are shared, but not its sites. */
static struct pevkit_error *name_kernel_sites(struct shared_names *names, struct replay *replay)
{
    struct site_table *table = &replay->sites;
    struct module *kernel = NULL;
    vector_for_each(site, &table->sites) {
        if (!site->location.module || site->location.module->kind != MODULE_KERNEL)
            continue;
        struct symbol symbol;
        TRY(symbolizer_find_stored(table->symbolizer, site->location, &symbol));
        if (!symbol.name && !kernel) {
            struct pevkit_build_id running = kernel_build_id();
            TRY(module_table_intern_kernel(
                names->modules, &(struct pevkit_mapping){.path = MODULE_KERNEL_PATH}, &kernel));
            TRY(symbolizer_use_recorded_kernel(names->sites.symbolizer, &running,
                                               replay->kernel_anchor_name,
                                               replay->kernel_anchor_address));
        }
        if (!symbol.name)
            TRY(symbolizer_find_symbol(names->sites.symbolizer,
                                       (struct location){kernel, site->location.offset}, &symbol));
        if (!symbol.name)
            names->unnamed_kernel = kernel;
        site->is_named_elsewhere = true;
        site->symbol = symbol;
        site->first_source = (uint32_t)table->sources.count;
        site->source_count = 1;
        TRY(vector_push(&table->sources, (struct source_frame){.function = symbol.name}));
    }
    return NULL;
}

struct pevkit_error *shared_names_explain(struct shared_names *names,
                                          struct pevkit_notices *notices)
{
    if (names->unnamed_kernel)
        TRY(site_table_explain_module(&names->sites, names->unnamed_kernel, notices));
    return site_table_explain_missing(&names->sites, notices);
}

struct pevkit_error *shared_names_apply(struct shared_names *names, struct replay *replay)
{
    struct site_table *table = &replay->sites;
    if (replay->kernel_anchor_name)
        TRY(name_kernel_sites(names, replay));
    AUTO_VECTOR VECTOR(struct module *) shared = {0};
    vector_for_each(site, &table->sites) {
        const struct module *own = site->location.module;
        if (!own || (own->kind != MODULE_FILE && own->kind != MODULE_VDSO))
            continue;
        TRY(vector_extend_to(&shared, (size_t)own->id + 1));
        if (!shared.items[own->id])
            TRY(find_shared_module(names, own, &shared.items[own->id]));
        TRY(name_site(names, shared.items[own->id], table, site));
    }
    return NULL;
}
