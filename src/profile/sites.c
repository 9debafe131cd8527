#include "profile/sites.h"

#include "base/text.h"

enum {
    UNMAPPED_SLOTS = 2, /* for user and kernel addresses outside any module */
    MOST_MODULES_EXPLAINED = 3,
    LEAST_PERCENT_OF_SAMPLES = 1,
    /* A module with few samples of its own matters too if it holds many of the callers. */
    LEAST_PERCENT_OF_SITES = 10,
    LEAST_SITES = 4
};

struct pevkit_error *site_table_init(struct site_table *table, bool no_inline, bool with_lines)
{
    *table = (struct site_table){.no_inline = no_inline, .with_lines = with_lines};
    return symbolizer_create(&table->symbolizer);
}

void site_table_deinit(struct site_table *table)
{
    vector_for_each(ids, &table->ids_by_module)
        hash_map_deinit(ids);
    vector_deinit(&table->ids_by_module);
    vector_deinit(&table->sites);
    vector_deinit(&table->sources);
    symbolizer_destroy(TAKE(table->symbolizer));
}

struct pevkit_error *site_table_intern(struct site_table *table, const struct sample_stack *stack,
                                       size_t index, uint32_t *id)
{
    const struct stack_frame *frame = &stack->frames[index];
    struct module *module = frame->location.module;
    bool in_kernel = index < stack->kernel_count;
    /* Unmapped addresses all look alike, and a broken walk can make any number of them. */
    uint64_t offset = module ? frame->location.offset - frame->is_return_address : 0;
    size_t slot = module ? module->id + UNMAPPED_SLOTS : in_kernel;
    TRY(vector_extend_to(&table->ids_by_module, slot + 1));
    struct hash_map *ids = &table->ids_by_module.items[slot];
    const struct hash_entry *known = hash_map_find(ids, offset);
    if (known) {
        *id = (uint32_t)known->value;
        if (index == 0)
            table->sites.items[*id].samples++;
        return NULL;
    }
    const struct site added = {
        .location = {module, offset}, .in_kernel = in_kernel, .samples = index == 0};
    TRY(interned_append(&table->sites, id, added));
    return hash_map_put(ids, offset, *id);
}

struct pevkit_error *site_table_name(struct site_table *table, uint32_t id)
{
    struct site *site = &table->sites.items[id];
    if (site->source_count)
        return NULL;
    if (site->location.module)
        TRY(symbolizer_find_symbol(table->symbolizer, site->location, &site->symbol));
    const struct source_frame plain = {.function = site->symbol.name};
    const struct source_frame *sources = &plain;
    size_t count = 1;
    if (site->location.module && (!table->no_inline || table->with_lines))
        TRY(symbolizer_find_source(table->symbolizer, site->location, table->with_lines, &sources,
                                   &count));
    site->first_source = (uint32_t)table->sources.count;
    for (size_t i = 0; i < (table->no_inline ? 1 : count); i++)
        TRY(vector_push(&table->sources, sources[i]));
    if (table->no_inline)
        vector_last(&table->sources).function = plain.function ?: sources[count - 1].function;
    site->source_count = (uint32_t)table->sources.count - site->first_source;
    return NULL;
}

static bool lacks_a_name(const struct site_table *table, const struct site *site)
{
    return site->source_count && site->location.module && !site->is_named_elsewhere &&
           !table->sources.items[site->first_source + site->source_count - 1].function;
}

void site_table_forget_failures(struct site_table *table)
{
    vector_for_each(site, &table->sites)
        if (lacks_a_name(table, site))
            site->source_count = 0;
}

struct pevkit_error *site_table_is_kept(struct site_table *table, uint32_t id,
                                        const struct sample_filter *filter, bool *kept)
{
    *kept = filter->functions.list.count == 0;
    if (*kept || id == NO_ID)
        return NULL;
    TRY(site_table_name(table, id));
    const struct site *site = &table->sites.items[id];
    for (uint32_t i = 0; i < site->source_count && !*kept; i++) {
        const char *name = table->sources.items[site->first_source + i].function;
        const char *readable = NULL;
        if (name)
            TRY(symbolizer_demangle(table->symbolizer, name, &readable));
        *kept =
            name_list_has(&filter->functions, name) || name_list_has(&filter->functions, readable);
    }
    return NULL;
}

struct unnamed_module {
    struct module *module;
    uint64_t samples;
    size_t caller_count;
    const char *reason;
};

struct unnamed_modules {
    VECTOR(struct unnamed_module) list;
};

static int compare_unnamed(const void *a, const void *b)
{
    const struct unnamed_module *first = a;
    const struct unnamed_module *second = b;
    return COMPARE(second->samples, first->samples)
               ?: COMPARE(second->caller_count, first->caller_count);
}

/* Those that matter, most first. */
static struct pevkit_error *list_unnamed(const struct site_table *table,
                                         struct unnamed_modules *modules)
{
    uint64_t samples = 0;
    vector_for_each(site, &table->sites) {
        samples += site->samples;
        if (!lacks_a_name(table, site))
            continue;
        struct module *module = site->location.module;
        TRY(vector_extend_to(&modules->list, (size_t)module->id + 1));
        struct unnamed_module *unnamed = &modules->list.items[module->id];
        unnamed->module = module;
        unnamed->samples += site->samples;
        unnamed->caller_count += site->samples == 0;
    }
    size_t kept = 0;
    vector_for_each(unnamed, &modules->list)
        if ((unnamed->samples && unnamed->samples * 100 >= samples * LEAST_PERCENT_OF_SAMPLES) ||
            (unnamed->caller_count >= LEAST_SITES &&
             unnamed->caller_count * 100 >= table->sites.count * LEAST_PERCENT_OF_SITES))
            modules->list.items[kept++] = *unnamed;
    modules->list.count = kept;
    vector_sort(&modules->list, compare_unnamed);
    return NULL;
}

static const char *reason_for(struct site_table *table, struct module *module)
{
    return symbolizer_missing_reason(table->symbolizer, module)
               ?: "No symbol covers some of the sampled addresses.";
}

struct pevkit_error *site_table_explain_module(struct site_table *table, struct module *module,
                                               struct pevkit_notices *notices)
{
    return notices_add(notices, PEVKIT_NOTICE_MISSING_NAMES, "names are missing in %s. %s",
                       module->path, reason_for(table, module));
}

struct pevkit_error *site_table_explain_missing(struct site_table *table,
                                                struct pevkit_notices *notices)
{
    AUTO_VECTOR struct unnamed_modules modules = {0};
    TRY(symbolizer_explain_limits(table->symbolizer, notices));
    TRY(list_unnamed(table, &modules));
    struct unnamed_module *list = modules.list.items;
    size_t count = MINIMUM(modules.list.count, MOST_MODULES_EXPLAINED);
    for (size_t i = 0; i < count; i++)
        list[i].reason = reason_for(table, list[i].module);
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(&text, list[i].module->path);
        if (i + 1 < count && text_equal(list[i].reason, list[i + 1].reason))
            buffer_append_text(&text, " and ");
        else
            buffer_append_format(&text, ". %s%s", list[i].reason, i + 1 < count ? " Also in " : "");
    }
    if (modules.list.count > count)
        buffer_append_format(&text, " Also in %zu more.", modules.list.count - count);
    TRY(buffer_status(&text));
    return count ? notices_add(notices, PEVKIT_NOTICE_MISSING_NAMES, "names are missing in %s",
                               buffer_text(&text))
                 : NULL;
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; name && *names; names++)
        if (text_equal(name, *names))
            return true;
    return false;
}

void root_search_step(struct root_search *search, const struct site *named_site)
{
    static const char *const kernel_roots[] = {
        "kthread", "kernel_init", "cpu_startup_entry", "start_kernel", "start_secondary", NULL};
    static const char *const user_roots[] = {"main",
                                             "_start",
                                             "_dl_start",
                                             "_dl_start_user",
                                             "start_thread",
                                             "__libc_start_call_main",
                                             "thread_start",
                                             "__libc_start_main",
                                             "runtime.goexit",
                                             "runtime.goexit.abi0",
                                             "runtime.mstart",
                                             "runtime.mstart.abi0",
                                             "__start_thread",
                                             "__libc_init",
                                             NULL};
    /* As the innermost frame these are the parent's call, not the new thread's start. */
    static const char *const thread_makers[] = {"clone", "__clone", "clone3", "__clone3", NULL};
    const char *name = named_site->symbol.name;
    if (named_site->in_kernel) {
        search->found |= is_one_of(name, kernel_roots);
        return;
    }
    bool is_caller = search->in_user_code;
    search->in_user_code = true;
    search->found = search->found || is_one_of(name, user_roots) ||
                    (is_caller && is_one_of(name, thread_makers));
}
