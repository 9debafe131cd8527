/* One event as a pprof profile. Its locations are already named, and have no addresses. */
#include "export/pprof.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    OWN_ID = 1, /* of a mapping, location or function */
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    MAPPING_HAS_INLINES = 10,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
};

/* A frame with the frames that it is inlined in. */
struct inline_chain {
    uint32_t outer; /* or NO_ID */
    uint32_t frame;
    uint32_t location; /* 0 until it has been written */
};

struct stack_step {
    uint32_t chain;
    uint32_t caller; /* a node, or NO_ID */
};

struct function_in_file {
    const char *file;
    uint32_t function;
};

struct pprof {
    const struct view *view;
    struct pprof_strings strings;
    struct pprof_labels labels;
    INTERNED(struct inline_chain) chains;
    INTERNED(struct function_in_file) functions;
    VECTOR(struct stack_step) steps; /* by node */
    struct hash_map mapping_ids;     /* by the address of the module's label */
    uint32_t location_count;
    struct buffer out, sample, list, location, item;
};

static void pprof_deinit(struct pprof *pprof)
{
    string_table_deinit(&pprof->strings.table);
    vector_deinit(&pprof->labels.starts);
    interned_deinit(&pprof->chains);
    interned_deinit(&pprof->functions);
    vector_deinit(&pprof->steps);
    hash_map_deinit(&pprof->mapping_ids);
    struct buffer *buffers[] = {
        &pprof->strings.escaped, &pprof->labels.bytes, &pprof->out, &pprof->sample, &pprof->list,
        &pprof->location,        &pprof->item};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_deinit(buffers[i]);
}
DEFINE_AUTO_VALUE(pprof)

struct pevkit_error *pprof_string(struct pprof_strings *strings, const char *text, uint32_t *index)
{
    strings->escaped.size = 0;
    text_append_escaped(&strings->escaped, text ?: "");
    TRY(string_table_intern(&strings->table, buffer_text(&strings->escaped), index));
    return buffer_status(&strings->escaped);
}

static struct pevkit_error *add_text(struct pprof *pprof, struct buffer *message, unsigned field,
                                     const char *text)
{
    uint32_t index;
    TRY(pprof_string(&pprof->strings, text, &index));
    wire_number(message, field, index);
    return NULL;
}

static struct pevkit_error *add_type(struct pprof *pprof, unsigned field, const char *name,
                                     const char *unit)
{
    TRY(add_text(pprof, &pprof->item, TYPE_NAME, name));
    TRY(add_text(pprof, &pprof->item, TYPE_UNIT, unit));
    wire_nest(&pprof->out, field, &pprof->item);
    return NULL;
}

/* Stores build a series' name from the type, with colons between its parts. */
static struct pevkit_error *add_types(struct pprof *pprof, const struct profile_event *event)
{
    AUTO_FREE char *name = strdup(event->weighs_time && !event->is_wall ? "cpu" : event->name);
    TRY_ALLOC(name);
    for (char *colon = name; (colon = strchr(colon, ':'));)
        *colon = '_';
    const char *unit = event->weighs_time ? "nanoseconds" : "count";
    TRY(add_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count"));
    TRY(add_type(pprof, PROFILE_SAMPLE_TYPE, name, unit));
    TRY(add_type(pprof, PROFILE_PERIOD_TYPE, name, unit));
    if (event->all.samples)
        wire_number(&pprof->out, PROFILE_PERIOD,
                    MINIMUM(event->all.weight / event->all.samples, INT64_MAX));
    return NULL;
}

/* From the first start to the last end. Recordings that lack the date are taken to be concurrent.
 */
static void add_times(struct pprof *pprof)
{
    struct time_range dated = {0};
    uint64_t longest = 0;
    vector_for_each(origin, &pprof->view->profile->origins) {
        longest = MAXIMUM(longest, origin->duration_ns);
        if (origin->start_ns)
            dated =
                (struct time_range){MINIMUM(dated.start ?: UINT64_MAX, origin->start_ns),
                                    MAXIMUM(dated.stop, origin->start_ns + origin->duration_ns)};
    }
    wire_number(&pprof->out, PROFILE_TIME, dated.start);
    wire_number(&pprof->out, PROFILE_DURATION, MAXIMUM(longest, dated.stop - dated.start));
}

static struct pevkit_error *add_mapping(struct pprof *pprof, const struct profile_module *module)
{
    const struct sample_settings *settings = &pprof->view->profile->settings;
    struct buffer *mapping = &pprof->item;
    uint64_t id = pprof->mapping_ids.count + 1;
    TRY(hash_map_put(&pprof->mapping_ids, (uintptr_t)module->label, id));
    wire_number(mapping, OWN_ID, id);
    TRY(add_text(pprof, mapping, MAPPING_FILE, module->path));
    TRY(add_text(pprof, mapping, MAPPING_BUILD_ID, module->build_id));
    wire_number(mapping, MAPPING_HAS_FUNCTIONS, true);
    wire_number(mapping, MAPPING_HAS_FILES, settings->with_lines);
    wire_number(mapping, MAPPING_HAS_LINES, settings->with_lines);
    wire_number(mapping, MAPPING_HAS_INLINES, !settings->no_inline);
    wire_nest(&pprof->out, PROFILE_MAPPING, mapping);
    return NULL;
}

static bool is_program(const char *path)
{
    return path[0] == '/' && path[1] != '/' && !strstr(module_short_name(path), ".so");
}

/* Readers take the first mapping for the program. */
static struct pevkit_error *add_mappings(struct pprof *pprof)
{
    for (int programs = true; programs >= 0; programs--)
        vector_for_each(module, &pprof->view->profile->modules)
            if (is_program(module->path) == programs)
                TRY(add_mapping(pprof, module));
    return NULL;
}

static struct pevkit_error *add_function(struct pprof *pprof, const struct profile_frame *frame,
                                         uint32_t *id)
{
    struct pevkit_profile *profile = pprof->view->profile;
    size_t known = pprof->functions.count;
    TRY(intern(&pprof->functions, function, id,
               (struct function_in_file){frame->file, frame->function}));
    if (++*id <= known)
        return NULL;
    const char *label;
    TRY(profile_function_label(profile, frame->function, &label));
    wire_number(&pprof->item, OWN_ID, *id);
    TRY(add_text(pprof, &pprof->item, FUNCTION_NAME, label));
    TRY(add_text(pprof, &pprof->item, FUNCTION_SYSTEM_NAME,
                 profile->functions.items[frame->function].name));
    TRY(add_text(pprof, &pprof->item, FUNCTION_FILE, frame->file));
    wire_nest(&pprof->out, PROFILE_FUNCTION, &pprof->item);
    return NULL;
}

static struct pevkit_error *add_location(struct pprof *pprof, uint32_t chain)
{
    const struct pevkit_profile *profile = pprof->view->profile;
    struct inline_chain *chains = pprof->chains.items;
    chains[chain].location = ++pprof->location_count;
    wire_number(&pprof->location, OWN_ID, chains[chain].location);
    uint32_t innermost = profile->frames.items[chains[chain].frame].function;
    const struct hash_entry *mapping =
        hash_map_find(&pprof->mapping_ids, (uintptr_t)profile->functions.items[innermost].module);
    wire_number(&pprof->location, LOCATION_MAPPING, mapping ? mapping->value : 0);
    for (; chain != NO_ID; chain = chains[chain].outer) {
        const struct profile_frame *frame = &profile->frames.items[chains[chain].frame];
        uint32_t function;
        TRY(add_function(pprof, frame, &function));
        wire_number(&pprof->item, LINE_FUNCTION, function);
        wire_number(&pprof->item, LINE_NUMBER, frame->line);
        wire_nest(&pprof->location, LOCATION_LINE, &pprof->item);
    }
    wire_nest(&pprof->out, PROFILE_LOCATION, &pprof->location);
    return NULL;
}

static struct pevkit_error *find_steps(struct pprof *pprof)
{
    const struct pevkit_profile *profile = pprof->view->profile;
    vector_for_each(node, &profile->nodes) {
        struct stack_step step = {NO_ID, node->parent};
        if (profile->frames.items[node->frame].host != NO_ID && node->parent < pprof->steps.count)
            step = pprof->steps.items[node->parent];
        TRY(intern(&pprof->chains, frame, &step.chain,
                   (struct inline_chain){step.chain, node->frame, 0}));
        TRY(vector_push(&pprof->steps, step));
    }
    return NULL;
}

static struct pevkit_error *add_sample(struct pprof *pprof, const struct profile_entry *entry)
{
    for (uint32_t node = entry->node; node != NO_ID; node = pprof->steps.items[node].caller) {
        uint32_t chain = pprof->steps.items[node].chain;
        if (!pprof->chains.items[chain].location)
            TRY(add_location(pprof, chain));
        wire_varint(&pprof->list, pprof->chains.items[chain].location);
    }
    wire_nest(&pprof->sample, SAMPLE_LOCATIONS, &pprof->list);
    wire_varint(&pprof->list, entry->tally.samples);
    wire_varint(&pprof->list, MINIMUM(entry->tally.weight, INT64_MAX));
    wire_nest(&pprof->sample, SAMPLE_VALUES, &pprof->list);
    const size_t *start = &pprof->labels.starts.items[entry->thread];
    if (start[1] > start[0])
        buffer_append(&pprof->sample, pprof->labels.bytes.bytes + start[0], start[1] - start[0]);
    wire_nest(&pprof->out, PROFILE_SAMPLE, &pprof->sample);
    return NULL;
}

struct pevkit_error *pprof_view_write(struct view *view)
{
    /* A stretch of a continuous profile may be idle, and must still have its types. */
    static const struct profile_event no_samples = {.weighs_time = true};
    TRY(view_choose_one_event(view));
    AUTO(pprof) struct pprof pprof = {.view = view};
    TRY(pprof_string(&pprof.strings, "", &(uint32_t){0}));
    TRY(add_types(&pprof, view->event == NO_ID ? &no_samples : view_event(view)));
    add_times(&pprof);
    TRY(add_mappings(&pprof));
    TRY(pprof_labels_build(&pprof.labels, view, &pprof.strings));
    TRY(find_steps(&pprof));
    view_for_each_entry(entry, view)
        if (entry->tally.samples || entry->tally.weight)
            TRY(add_sample(&pprof, entry));
    vector_for_each(notice, &view->profile->notices.list)
        if (notice->kind == PEVKIT_NOTICE_INCOMPLETE)
            TRY(add_text(&pprof, &pprof.out, PROFILE_COMMENT, notice->text));
    vector_for_each(text, &pprof.strings.table.strings)
        wire_bytes(&pprof.out, PROFILE_STRING, *text, strlen(*text));
    return wire_write_gzip(&pprof.out, view->out);
}
