#include "profile/model.h"

#include "base/text.h"

struct pevkit_error *pevkit_profile_create(const struct pevkit_sample_options *options,
                                           struct pevkit_profile **created)
{
    AUTO(pevkit_profile) struct pevkit_profile *profile = calloc(1, sizeof *profile);
    TRY_ALLOC(profile);
    TRY(sample_settings_init(&profile->settings, options));
    TRY(symbolizer_create(&profile->demangler));
    *created = TAKE(profile);
    return NULL;
}

void pevkit_profile_destroy(struct pevkit_profile *profile)
{
    if (!profile)
        return;
    interned_deinit(&profile->events);
    interned_deinit(&profile->threads);
    interned_deinit(&profile->functions);
    interned_deinit(&profile->frames);
    interned_deinit(&profile->nodes);
    interned_deinit(&profile->entries);
    vector_deinit(&profile->timeline);
    interned_deinit(&profile->wall.waits);
    vector_deinit(&profile->wall.intervals);
    vector_deinit(&profile->titles);
    vector_deinit(&profile->origins);
    hash_map_deinit(&profile->first_sources);
    interned_deinit(&profile->modules);
    hash_map_deinit(&profile->modules_by_build);
    sample_settings_deinit(&profile->settings);
    string_table_deinit(&profile->strings);
    symbolizer_destroy(profile->demangler);
    pevkit_notices_deinit(&profile->notices);
    free(profile);
}

const struct pevkit_notices *pevkit_profile_notices(const struct pevkit_profile *profile)
{
    return &profile->notices;
}

struct pevkit_error *profile_keep(struct pevkit_profile *profile, const char *text,
                                  const char **copy)
{
    *copy = NULL;
    return text ? string_table_keep(&profile->strings, text, copy) : NULL;
}

struct pevkit_error *profile_add_event(struct pevkit_profile *profile, const char *name,
                                       bool weighs_time, uint32_t *id)
{
    TRY(profile_keep(profile, name, &name));
    return intern(&profile->events, name, id,
                  (struct profile_event){.name = name, .weighs_time = weighs_time});
}

struct pevkit_error *profile_set_origin(struct pevkit_profile *profile, uint32_t source,
                                        struct profile_origin origin)
{
    while (profile->origins.count <= source)
        TRY(vector_push(&profile->origins, (struct profile_origin){.rank = NO_ID}));
    const struct hash_entry *first = hash_map_find(&profile->first_sources, origin.series);
    origin.first_source = first ? (uint32_t)first->value : source;
    if (!first && origin.series)
        TRY(hash_map_put(&profile->first_sources, origin.series, source));
    profile->origins.items[source] = origin;
    return NULL;
}

/* A compiler's copies of a function, such as "f.isra.0", are that function. */
static struct pevkit_error *keep_original_name(struct pevkit_profile *profile, const char **name)
{
    if (!*name || !strchr(*name, '.'))
        return profile_keep(profile, *name, name);
    if (!text_starts_with(*name, "_Z") || strchr(*name, '$')) {
        TRY(symbolizer_demangle(profile->demangler, *name, name));
        return profile_keep(profile, *name, name);
    }
    AUTO_FREE char *original = strndup(*name, strcspn(*name, "."));
    TRY_ALLOC(original);
    return profile_keep(profile, original, name);
}

struct pevkit_error *profile_add_function(struct pevkit_profile *profile,
                                          struct profile_function function, uint32_t *id)
{
    TRY(keep_original_name(profile, &function.name));
    TRY(profile_keep(profile, function.module, &function.module));
    return intern(&profile->functions, kind, id, function);
}

struct pevkit_error *profile_descend(struct pevkit_profile *profile, uint32_t frame, uint32_t *node)
{
    return intern(&profile->nodes, frame, node, (struct profile_node){*node, frame});
}

struct pevkit_error *profile_descend_synthetic(struct pevkit_profile *profile, const char *name,
                                               uint32_t *node)
{
    struct profile_frame frame = {.host = NO_ID};
    TRY(profile_add_function(profile,
                             (struct profile_function){.name = name, .kind = FUNCTION_SYNTHETIC},
                             &frame.function));
    uint32_t id;
    TRY(intern(&profile->frames, host, &id, frame));
    return profile_descend(profile, id, node);
}

static struct pevkit_error *make_label(struct pevkit_profile *profile,
                                       struct profile_function *function)
{
    if (function->name)
        return symbolizer_demangle(profile->demangler, function->name, &function->label);
    if (!function->module)
        return profile_keep(profile, UNKNOWN_NAME, &function->label);
    const char *module = module_short_name(function->module);
    int length = (int)strlen(module);
    bool bracketed = module[0] == '[' && text_ends_with(module, "]");
    AUTO_FREE char *label =
        text_format("[unknown in %.*s]", length - 2 * bracketed, module + bracketed);
    TRY_ALLOC(label);
    return profile_keep(profile, label, &function->label);
}

struct pevkit_error *profile_function_label(struct pevkit_profile *profile, uint32_t function,
                                            const char **label)
{
    struct profile_function *item = &profile->functions.items[function];
    if (!item->label)
        TRY(make_label(profile, item));
    *label = item->label;
    return NULL;
}

enum stack_state profile_function_state(const struct profile_function *function)
{
    if (function->kind != FUNCTION_SYNTHETIC)
        return STACK_RUNNING;
    return text_equal(function->name, BLOCKED_FRAME_NAME)    ? STACK_BLOCKED
           : text_equal(function->name, RUNNABLE_FRAME_NAME) ? STACK_RUNNABLE
                                                             : STACK_RUNNING;
}

const char *thread_label(const struct thread_identity *thread, char storage[static 16])
{
    if (thread->name && *thread->name)
        return thread->name;
    if (thread->tid == 0)
        return "swapper";
    snprintf(storage, 16, ":%d", (int)thread->tid);
    return storage;
}

bool event_is_dummy(const struct pevkit_event_info *event)
{
    return event->attr->type == PERF_TYPE_SOFTWARE && event->attr->config == PERF_COUNT_SW_DUMMY;
}

bool event_name_matches(const char *name, const char *wanted)
{
    if (!text_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return !*rest || *rest == '/' || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWe")]);
}
