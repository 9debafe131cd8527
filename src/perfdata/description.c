#include "perfdata/description.h"

#include "base/text.h"
#include "perfdata/attr_name.h"
#include "perfdata/input_limits.h"
#include "perfdata/tracing_data.h"

struct recorded_tracepoint {
    const char *system;
    const char *format;
};

void description_deinit(struct description *description)
{
    record_decoder_destroy(description->decoder);
    vector_for_each(event, &description->events)
        vector_deinit(&(*event)->ids);
    vector_deinit(&description->events);
    vector_deinit(&description->event_names);
    hash_map_deinit(&description->tracepoints);
    vector_deinit(&description->build_ids);
    vector_deinit(&description->names);
    pevkit_notices_deinit(&description->notices);
    string_table_deinit(&description->module_paths);
    arena_deinit(&description->storage);
}

struct pevkit_error *description_charge(struct description *description, size_t size)
{
    description->bytes_kept += ALIGN_UP(size, 8);
    if (description->bytes_kept > DESCRIPTION_BYTE_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "its names and descriptions are over the limit of %s",
                         text_of_bytes(DESCRIPTION_BYTE_LIMIT).text);
    return NULL;
}

struct pevkit_error *description_allocate(struct description *description, size_t size,
                                          void *pointer_to_set)
{
    TRY(description_charge(description, size));
    void *memory = arena_allocate(&description->storage, size);
    TRY_ALLOC(memory);
    memcpy(pointer_to_set, (const void *)&memory, sizeof memory);
    return NULL;
}

struct pevkit_error *description_keep_text(struct description *description, struct cursor text,
                                           const char **kept)
{
    size_t length = text.remaining ? strnlen((const char *)text.position, text.remaining) : 0;
    char *copy;
    TRY(description_allocate(description, length + 1, (void *)&copy));
    cursor_copy(&text, copy, length);
    *kept = copy;
    return NULL;
}

struct pevkit_error *description_add_ids(struct description *description, uint64_t event_index,
                                         struct cursor ids)
{
    if (event_index >= description->events.count)
        return error_new(PEVKIT_ERROR_FORMAT, "it lists ids for an event that it lacks");
    struct recorded_event *event = description->events.items[event_index];
    description->id_count += ids.remaining / sizeof(uint64_t);
    if (description->id_count > ID_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "it has more than the limit of %s event ids",
                         text_of_count(ID_LIMIT).text);
    while (ids.remaining >= sizeof(uint64_t)) {
        uint64_t id = cursor_u64(&ids);
        TRY(vector_push(&event->ids, id));
        event->info.ids = event->ids.items;
        event->info.id_count = event->ids.count;
        TRY(record_decoder_add_id(description->decoder, &event->info, id));
    }
    return NULL;
}

struct pevkit_error *description_add_event(struct description *description, struct cursor attr,
                                           struct cursor ids)
{
    if (attr.remaining < PERF_ATTR_SIZE_VER0)
        return error_new(PEVKIT_ERROR_FORMAT, "the description of an event is damaged");
    if (description->events.count == EVENT_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "it has more than the limit of %s events",
                         text_of_count(EVENT_LIMIT).text);
    struct recorded_event *event;
    TRY(description_allocate(description, sizeof *event, (void *)&event));
    cursor_copy(&attr, &event->attr, MINIMUM(attr.remaining, sizeof event->attr));
    event->attr.size = sizeof event->attr;
    event->info =
        (struct pevkit_event_info){.attr = &event->attr, .index = description->events.count};
    struct attr_name name = attr_name(&event->attr);
    TRY(description_keep_text(description, cursor_over(name.text, sizeof name.text),
                              &event->info.name));
    TRY(vector_push(&description->events, event));
    TRY(record_decoder_add_event(description->decoder, &event->info));
    if (event->attr.sample_type & ~(uint64_t)KNOWN_SAMPLE_BITS)
        TRY(notices_add(&description->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "samples have fields that pevkit does not know, so weights, data sources "
                        "and all else after the stack are left out"));
    return description_add_ids(description, event->info.index, ids);
}

static struct pevkit_error *add_tracepoint(void *context, const char *system, struct cursor format)
{
    struct description *description = context;
    struct recorded_tracepoint *tracepoint;
    TRY(description_allocate(description, sizeof *tracepoint, (void *)&tracepoint));
    TRY(description_keep_text(description, cursor_over(system, strlen(system)),
                              &tracepoint->system));
    TRY(description_keep_text(description, format, &tracepoint->format));
    static const char label[] = "\nID: ";
    const char *id = strstr(tracepoint->format, label);
    if (!id || !text_starts_with(tracepoint->format, "name: "))
        return NULL;
    return hash_map_put_pointer(&description->tracepoints, strtoull(id + strlen(label), NULL, 10),
                                tracepoint);
}

struct pevkit_error *description_add_tracing_data(struct description *description,
                                                  struct cursor data)
{
    return tracing_data_read(data, add_tracepoint, description);
}

static struct pevkit_error *describe_tracepoint(struct description *description,
                                                struct recorded_event *event)
{
    const struct recorded_tracepoint *tracepoint =
        hash_map_find_pointer(&description->tracepoints, event->attr.config);
    if (!tracepoint)
        return NULL;
    /* Events can share one format, and each will have it searched. */
    TRY(description_charge(description, strlen(tracepoint->format)));
    event->info.tracepoint_system = tracepoint->system;
    event->info.tracepoint_format = tracepoint->format;
    if (event->is_named_by_file)
        return NULL;
    const char *name = tracepoint->format + strlen("name: ");
    AUTO_FREE char *full =
        text_format("%s:%.*s", tracepoint->system, (int)strcspn(name, "\n"), name);
    TRY_ALLOC(full);
    return description_keep_text(description, cursor_over(full, strlen(full)), &event->info.name);
}

/* A recording whose recorder was killed does not name its machine, but its registers tell. */
static enum pevkit_architecture architecture_of_registers(uint64_t mask)
{
    const uint64_t arm64_vector_length = UINT64_C(1) << 46;
    if (mask == 0xff0fff)
        return PEVKIT_ARCHITECTURE_X86_64;
    if ((mask & ~arm64_vector_length) == 0x1ffffffff)
        return PEVKIT_ARCHITECTURE_ARM64;
    return PEVKIT_ARCHITECTURE_OTHER;
}

struct pevkit_error *description_complete_events(struct description *description)
{
    struct pevkit_recording_info *info = &description->info;
    for (size_t i = 0; i < description->events.count; i++) {
        struct recorded_event *event = description->events.items[i];
        if (!event->is_named_by_file && i < description->event_names.count &&
            description->event_names.items[i][0]) {
            event->info.name = description->event_names.items[i];
            event->is_named_by_file = true;
        }
        if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->info.tracepoint_format)
            TRY(describe_tracepoint(description, event));
        if (!info->machine && info->architecture == PEVKIT_ARCHITECTURE_OTHER)
            info->architecture = architecture_of_registers(event->attr.sample_regs_user);
    }
    return NULL;
}

struct pevkit_error *description_add_name(struct description *description, struct stored_name name,
                                          struct cursor text)
{
    size_t known_paths = description->module_paths.strings.count;
    if (name.module_path)
        TRY(string_table_keep(&description->module_paths, name.module_path, &name.module_path));
    if (name.module_path && description->module_paths.strings.count > known_paths)
        TRY(description_charge(description, strlen(name.module_path)));
    TRY(description_keep_text(description, text, &name.name));
    struct stored_name *kept;
    TRY(description_allocate(description, sizeof *kept, (void *)&kept));
    *kept = name;
    return vector_push(&description->names, kept);
}
