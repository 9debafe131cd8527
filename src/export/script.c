/* Lists a recording's samples as they are read. */
#include "export/script.h"

#include "base/sized_struct.h"
#include "base/text.h"
#include "export/script_fields.h"
#include <pevkit/view.h>

enum {
    WIDEST_EVENT_COLUMN = 64,
    WRITE_SIZE = 64 * 1024
};

struct script_event {
    bool is_prepared;
    bool is_shown;
    unsigned fields;
    struct tracepoint *tracepoint;
};

struct pevkit_script {
    struct sample_settings settings;
    struct replay replay;
    struct field_choice choice;
    struct script_layout layout;
    char *wanted_event;
    bool json;
    bool hide_stacks;
    VECTOR(struct script_event) events;
    VECTOR(const char *) readable_names; /* beside the site table's sources */
    VECTOR(struct script_frame) frames;
    struct json_frames json_frames;
    struct buffer text;
    uint64_t written;
    struct pevkit_notices notices;
};

DEFINE_AUTO_POINTER(pevkit_script)

static bool shows_event(const struct pevkit_script *script, const struct pevkit_event_info *event)
{
    return !event_is_dummy(event) &&
           (!script->wanted_event || event_name_matches(event->name, script->wanted_event));
}

static struct pevkit_error *survey_events(struct pevkit_script *script)
{
    const struct pevkit_event_info *event;
    size_t count = 0;
    size_t width = 0;
    for (; (event = pevkit_recording_event(script->replay.recording, count)); count++)
        if (shows_event(script, event))
            width = MAXIMUM(width, strlen(event->name));
    script->layout.event_width = (int)MINIMUM(width, WIDEST_EVENT_COLUMN);
    if (count && !width && script->wanted_event)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "%s has no event '%s'", script->replay.title,
                         script->wanted_event);
    return NULL;
}

struct pevkit_error *pevkit_script_open(const char *path, const struct pevkit_script_options *given,
                                        struct pevkit_script **opened)
{
    struct pevkit_script_options options;
    TRY(SIZED_STRUCT_COPY(&options, given));
    AUTO(pevkit_script) struct pevkit_script *script = calloc(1, sizeof *script);
    TRY_ALLOC(script);
    script->json = options.json;
    script->hide_stacks = options.hide_stacks;
    script->layout.nanoseconds = options.nanoseconds;
    if (options.event)
        TRY_ALLOC(script->wanted_event = strdup(options.event));
    if (options.fields)
        TRY(field_choice_parse(&script->choice, options.fields));
    TRY(sample_settings_init(&script->settings, options.samples));
    script->settings.with_lines |= (script->choice.added & FIELD_SRCLINE) != 0;
    TRY(replay_open(&script->replay, path, &script->settings));
    TRY(survey_events(script));
    TRY(replay_read_names_ahead(&script->replay));
    *opened = TAKE(script);
    return NULL;
}

void pevkit_script_destroy(struct pevkit_script *script)
{
    if (!script)
        return;
    vector_for_each(event, &script->events)
        tracepoint_destroy(event->tracepoint);
    vector_deinit(&script->events);
    vector_deinit(&script->readable_names);
    vector_deinit(&script->frames);
    json_frames_deinit(&script->json_frames);
    buffer_deinit(&script->text);
    pevkit_notices_deinit(&script->notices);
    replay_deinit(&script->replay);
    sample_settings_deinit(&script->settings);
    free(script->wanted_event);
    free(script);
}

const struct pevkit_notices *pevkit_script_notices(const struct pevkit_script *script)
{
    return &script->notices;
}

static unsigned usual_fields(const struct pevkit_script *script, const struct perf_event_attr *attr)
{
    unsigned fields = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT | FIELD_TRACE |
                      FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    if (script->json)
        return fields | FIELD_PID | FIELD_PERIOD | FIELD_ADDR | FIELD_IP;
    if (attr->type != PERF_TYPE_TRACEPOINT)
        return fields | FIELD_PERIOD | FIELD_IP;
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN && !script->hide_stacks ? fields | FIELD_IP
                                                                             : fields;
}

static struct pevkit_error *prepare_event(struct pevkit_script *script,
                                          const struct pevkit_event_info *info,
                                          struct script_event *event)
{
    event->is_prepared = true;
    event->is_shown = shows_event(script, info);
    if (!event->is_shown)
        return NULL;
    TRY(field_choice_apply(&script->choice, info, usual_fields(script, info->attr),
                           &event->fields));
    if (!(event->fields & FIELD_TRACE) || info->attr->type != PERF_TYPE_TRACEPOINT ||
        !(info->attr->sample_type & PERF_SAMPLE_RAW))
        return NULL;
    AUTO(pevkit_error) struct pevkit_error *error = tracepoint_create(info, &event->tracepoint);
    return error ? notices_add(&script->notices, PEVKIT_NOTICE_INCOMPLETE,
                               "the fields of %s are not shown: %s", info->name,
                               pevkit_error_message(error))
                 : NULL;
}

static struct pevkit_error *add_frames(struct pevkit_script *script, const struct site *site,
                                       const struct stack_frame *frame)
{
    struct site_table *sites = &script->replay.sites;
    TRY(vector_extend_to(&script->readable_names, sites->sources.count));
    for (uint32_t i = 0; i < site->source_count; i++) {
        const struct source_frame *source = &sites->sources.items[site->first_source + i];
        const char **readable = &script->readable_names.items[site->first_source + i];
        if (!*readable && source->function)
            TRY(symbolizer_demangle(sites->symbolizer, source->function, readable));
        TRY(vector_push(
            &script->frames,
            (struct script_frame){
                .address = frame->address,
                .identity = ((uint64_t)site->first_source + i) << 1 | frame->is_return_address,
                .function_offset = frame->location.offset - site->symbol.offset,
                .function = *readable,
                .module = site->location.module ? site->location.module->path : NULL,
                .file = source->file,
                .line = source->line,
                .has_offset = site->symbol.name != NULL,
                .inlined = i + 1 < site->source_count,
                .in_kernel = site->in_kernel,
            }));
    }
    return NULL;
}

static struct pevkit_error *name_stack(struct pevkit_script *script,
                                       const struct sample_stack *stack,
                                       struct script_sample *sample)
{
    struct site_table *sites = &script->replay.sites;
    sample->has_stack = stack->end != STACK_NOT_RECORDED && !script->hide_stacks;
    struct root_search search = {0};
    script->frames.count = 0;
    for (size_t i = 0; i < stack->count && (i == 0 || sample->has_stack); i++) {
        uint32_t id;
        TRY(site_table_intern(sites, stack, i, &id));
        TRY(site_table_name(sites, id));
        TRY(add_frames(script, &sites->sites.items[id], &stack->frames[i]));
        if (stack->end == STACK_UNJUDGED && !search.found)
            root_search_step(&search, &sites->sites.items[id]);
    }
    sample->frames = script->frames.items;
    sample->frame_count = script->frames.count;
    sample->cut = stack->end == STACK_CUT || (stack->end == STACK_UNJUDGED && !search.found);
    return NULL;
}

static struct pevkit_error *keeps_stack(struct pevkit_script *script,
                                        const struct sample_stack *stack, bool *kept)
{
    uint32_t innermost = NO_ID;
    if (stack->count)
        TRY(site_table_intern(&script->replay.sites, stack, 0, &innermost));
    TRY(site_table_is_kept(&script->replay.sites, innermost, &script->settings.filter, kept));
    *kept = *kept && sample_filter_keeps_module(&script->settings.filter, stack);
    return NULL;
}

static void flush_text(struct pevkit_script *script, FILE *out)
{
    if (script->text.size)
        fwrite(script->text.bytes, 1, script->text.size, out);
    script->text.size = 0;
}

static struct pevkit_error *emit(struct pevkit_script *script, const struct script_sample *sample,
                                 FILE *out)
{
    bool is_first = script->written++ == 0;
    if (script->json)
        buffer_append_text(&script->text, is_first ? "\n" : ",\n");
    TRY(script->json ? script_append_json(sample, &script->json_frames, &script->text)
                     : script_append_text(sample, &script->layout, &script->text));
    /* A pipe may be live, and its samples few. */
    if (script->text.size >= WRITE_SIZE ||
        pevkit_recording_info(script->replay.recording)->file_size == 0)
        flush_text(script, out);
    return NULL;
}

static struct pevkit_error *write_sample(struct pevkit_script *script,
                                         const struct pevkit_record *record, FILE *out)
{
    TRY(vector_extend_to(&script->events, record->event->index + 1));
    struct script_event *event = &script->events.items[record->event->index];
    if (!event->is_prepared)
        TRY(prepare_event(script, record->event, event));
    struct thread_identity thread;
    TRY(tracker_thread(script->replay.tracker, record->pid, record->tid, &thread));
    if (!event->is_shown || !sample_filter_keeps_time(&script->settings.filter, record->time) ||
        !sample_filter_keeps_thread(&script->settings.filter, &thread))
        return NULL;
    struct sample_stack stack;
    bool kept;
    TRY(replay_pass_names(&script->replay));
    TRY(tracker_sample_stack(script->replay.tracker, record, &stack));
    TRY(keeps_stack(script, &stack, &kept));
    if (!kept)
        return NULL;
    char storage[16];
    struct script_sample sample = {.record = record,
                                   .fields = event->fields,
                                   .thread_name = thread_label(&thread, storage),
                                   .tracepoint = event->tracepoint};
    if (sample.fields & FIELD_IP)
        TRY(name_stack(script, &stack, &sample));
    return emit(script, &sample, out);
}

static struct pevkit_error *write_samples(struct pevkit_script *script, FILE *out)
{
    while (!ferror(out)) {
        const struct pevkit_record *record;
        TRY(replay_next(&script->replay, &record));
        if (!record)
            break;
        if (record->type == PERF_RECORD_SAMPLE)
            TRY(write_sample(script, record, out));
    }
    return NULL;
}

struct pevkit_error *pevkit_script_write(struct pevkit_script *script, FILE *out)
{
    if (script->json)
        fputs("{\"samples\": [", out);
    struct pevkit_error *error = write_samples(script, out);
    flush_text(script, out);
    TRY(error);
    if (script->json)
        fprintf(out, "\n], \"lost\": %llu}\n",
                (unsigned long long)losses_count(&script->replay.losses));
    if (script->replay.sample_count && !script->written)
        TRY(notices_add(&script->notices, PEVKIT_NOTICE_ADVICE, "no sample passes the filters"));
    return replay_explain(&script->replay, &script->notices);
}
