#include "event/parser.h"
#include "kernel/uprobe_events.h"

#define OWNED_STRINGS(spec)                                                                        \
    {                                                                                              \
        &(spec)->name, &(spec)->filter, &(spec)->tracepoint_system, &(spec)->tracepoint_format,    \
            &(spec)->cpus, &(spec)->unit, &(spec)->probe_path, &(spec)->probe_definition           \
    }

void event_spec_deinit(struct event_spec *spec)
{
    if (spec->probe_definition)
        uprobe_events_remove(spec->probe_definition);
    char **strings[] = OWNED_STRINGS(spec);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free(*strings[i]);
    *spec = (struct event_spec){0};
}

struct pevkit_error *event_spec_copy(struct event_spec *copy, const struct event_spec *spec)
{
    *copy = *spec;
    char **strings[] = OWNED_STRINGS(copy);
    bool complete = true;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = strdup(*strings[i])))
            complete = false;
    if (!complete) {
        event_spec_deinit(copy);
        return error_no_memory();
    }
    if (copy->probe_path && !copy->probe_definition)
        copy->attr.config1 = (uintptr_t)copy->probe_path;
    return NULL;
}

void event_specs_deinit(struct event_specs *specs)
{
    vector_for_each(spec, &specs->list)
        event_spec_deinit(spec);
    vector_deinit(&specs->list);
}

struct pevkit_error *event_specs_take(struct event_specs *specs, struct event_spec *spec)
{
    TRY(vector_push(&specs->list, *spec));
    *spec = (struct event_spec){0};
    return NULL;
}
