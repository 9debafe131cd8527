/* Finding a function's samples. */
#include "export/annotation.h"

#include "base/sized_struct.h"
#include "base/text.h"
#include "export/view.h"
#include "profile/wall_events.h"

/* One event's samples, by the site of the sampled instruction. */
struct event_samples {
    const char *name;
    struct tally all;
    VECTOR(struct tally) by_site;
};

struct all_samples {
    VECTOR(struct event_samples) events;
    bool saw_code; /* before any filter */
};

static void all_samples_deinit(struct all_samples *samples)
{
    vector_for_each(event, &samples->events)
        vector_deinit(&event->by_site);
    vector_deinit(&samples->events);
}

DEFINE_AUTO_VALUE(all_samples)
DEFINE_AUTO_POINTER(pevkit_annotation)

static struct pevkit_error *add_sample(struct pevkit_annotation *annotation,
                                       struct all_samples *samples,
                                       const struct pevkit_record *record)
{
    struct replay *replay = &annotation->replay;
    const struct sample_filter *filter = &annotation->settings.filter;
    const char *wanted = annotation->options.event;
    samples->saw_code = true;
    struct thread_identity thread;
    TRY(tracker_thread(replay->tracker, record->pid, record->tid, &thread));
    if ((wanted && !event_name_matches(record->event->name, wanted)) ||
        !sample_filter_keeps_time(filter, record->time) ||
        !sample_filter_keeps_thread(filter, &thread))
        return NULL;
    /* Only the sampled instruction matters, so give the unwinder no stack to walk. */
    struct pevkit_record shallow = *record;
    shallow.sample.user_stack_size = 0;
    struct sample_stack stack;
    TRY(tracker_sample_stack(replay->tracker, &shallow, &stack));
    TRY(vector_extend_to(&samples->events, record->event->index + 1));
    struct event_samples *event = &samples->events.items[record->event->index];
    struct tally tally = {1, record->sample.period};
    event->name = record->event->name;
    tally_add(&event->all, tally);
    if (stack.count == 0 || !sample_filter_keeps_module(filter, &stack))
        return NULL;
    uint32_t site;
    TRY(site_table_intern(&replay->sites, &stack, 0, &site));
    TRY(vector_extend_to(&event->by_site, site + 1));
    tally_add(&event->by_site.items[site], tally);
    return NULL;
}

/* The events after such a recording's clock tell of waits, and not of the code that ran. */
static bool is_of_wall_time(const struct pevkit_recording *recording)
{
    const struct pevkit_event_info *event;
    for (size_t i = 0; (event = pevkit_recording_event(recording, i)); i++)
        if (text_equal(event->name, WAIT_STACK_EVENT) ||
            text_equal(event->name, BLOCKED_TIME_EVENT))
            return true;
    return false;
}

static struct pevkit_error *read_samples(struct pevkit_annotation *annotation,
                                         struct all_samples *samples)
{
    const struct pevkit_record *record;
    /* A pipe's events are known only once its first record has been read. */
    TRY(replay_next(&annotation->replay, &record));
    bool only_clock = !annotation->options.event && is_of_wall_time(annotation->replay.recording);
    while (record) {
        if (record->type == PERF_RECORD_SAMPLE && !event_is_dummy(record->event) &&
            (!only_clock || record->event->index == 0))
            TRY(add_sample(annotation, samples, record));
        TRY(replay_next(&annotation->replay, &record));
    }
    return replay_pass_names(&annotation->replay);
}

/* Parts that the compiler split off, such as "f.cold", belong to their function. */
static bool names_function(const char *name, const char *function)
{
    size_t length = strlen(function);
    return strncmp(name, function, length) == 0 &&
           (!name[length] || text_starts_with(name + length, ".cold") ||
            text_starts_with(name + length, ".part."));
}

struct pevkit_error *annotation_find_frame(struct pevkit_annotation *annotation,
                                           struct location location,
                                           const struct source_frame **own,
                                           const struct source_frame **innermost)
{
    struct symbolizer *symbolizer = annotation->replay.sites.symbolizer;
    size_t count;
    *own = NULL;
    TRY(symbolizer_find_source(symbolizer, location, true, innermost, &count));
    for (const struct source_frame *frame = *innermost; frame < *innermost + count && !*own;
         frame++) {
        const char *readable;
        if (!frame->function)
            continue;
        TRY(symbolizer_demangle(symbolizer, frame->function, &readable));
        if (names_function(readable, annotation->function) ||
            names_function(frame->function, annotation->function))
            *own = frame;
    }
    return NULL;
}

/* Sums each named symbol's weight, and gives the heaviest that resembles the name, if any is given.
 */
static struct pevkit_error *heaviest_function(struct pevkit_annotation *annotation,
                                              const struct event_samples *event,
                                              const char *resembling, const char **heaviest)
{
    struct site_table *sites = &annotation->replay.sites;
    AUTO(hash_map) struct hash_map weights = {0};
    uint64_t most = 0;
    for (uint32_t site = 0; site < event->by_site.count; site++) {
        TRY(site_table_name(sites, site));
        const char *name = sites->sites.items[site].symbol.name;
        if (!name)
            continue;
        TRY(symbolizer_demangle(sites->symbolizer, name, &name));
        if (resembling && !strcasestr(name, resembling) && text_distance(name, resembling) > 2)
            continue;
        struct hash_entry *sum;
        TRY(string_table_keep(&annotation->strings, name, &name));
        TRY(hash_map_entry(&weights, (uintptr_t)name, &sum));
        sum->value += event->by_site.items[site].weight;
        if (sum->value > most) {
            most = sum->value;
            *heaviest = name;
        }
    }
    return NULL;
}

/* Drops the event's samples that lie outside the function, and sums the rest. */
static struct pevkit_error *keep_own_samples(struct pevkit_annotation *annotation,
                                             const struct event_samples *event)
{
    AUTO_VECTOR VECTOR(struct tally) kept = {0};
    struct tally own = {0};
    TRY(vector_extend_to(&kept, event->by_site.count));
    for (uint32_t site = 0; site < event->by_site.count; site++) {
        struct location location = annotation->replay.sites.sites.items[site].location;
        const struct source_frame *frame = NULL;
        if (event->by_site.items[site].samples && location.module)
            TRY(annotation_find_frame(annotation, location, &frame,
                                      &(const struct source_frame *){0}));
        kept.items[site] = frame ? event->by_site.items[site] : (struct tally){0};
        tally_add(&own, kept.items[site]);
    }
    if (own.samples <= annotation->own.samples)
        return NULL;
    vector_deinit(&annotation->by_site);
    annotation->by_site.count = annotation->by_site.capacity = kept.count;
    annotation->by_site.items = TAKE(kept.items);
    annotation->own = own;
    annotation->all = event->all;
    annotation->event = event->name;
    return NULL;
}

static struct pevkit_error *choose_samples(struct pevkit_annotation *annotation,
                                           const struct all_samples *samples)
{
    const struct event_samples *busiest = NULL;
    vector_for_each(event, &samples->events)
        if (event->all.samples > (busiest ? busiest->all.samples : 0))
            busiest = event;
    if (busiest && !annotation->function)
        TRY(heaviest_function(annotation, busiest, NULL, &annotation->function));
    if (!busiest || !annotation->function)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "%s has no such samples in a named function",
                         annotation->replay.title);
    vector_for_each(event, &samples->events)
        TRY(keep_own_samples(annotation, event));
    if (annotation->own.samples)
        return NULL;
    const char *nearest = NULL;
    TRY(heaviest_function(annotation, busiest, annotation->function, &nearest));
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_NOT_FOUND, "no sample was taken in the code of '%s' itself",
                  annotation->function);
    return nearest
               ? error_with_remedy(error, "Did you mean '%s'?", nearest)
               : error_with_remedy(error, "'pevkit report' shows the functions with self time.");
}

static struct pevkit_error *add_site(struct pevkit_annotation *annotation, uint32_t id)
{
    struct site_table *sites = &annotation->replay.sites;
    struct tally tally = annotation->by_site.items[id];
    TRY(site_table_name(sites, id));
    const struct site *site = &sites->sites.items[id];
    struct annotated_body body = {
        site->location.module, site->location.offset, 1, UNKNOWN_NAME, {0}, {0}};
    if (site->symbol.name) {
        body.offset = site->symbol.offset;
        body.size = site->symbol.size;
        TRY(symbolizer_demangle(sites->symbolizer, site->symbol.name, &body.name));
    }
    uint32_t place;
    TRY(intern(&annotation->bodies, offset, &place, body));
    tally_add(&annotation->bodies.items[place].tally, tally);
    TRY(vector_push(
        &annotation->bodies.items[place].instructions,
        (struct annotated_instruction){.address = site->location.offset, .tally = tally}));

    const struct source_frame *frame;
    TRY(annotation_find_frame(annotation, site->location, &frame,
                              &(const struct source_frame *){0}));
    struct annotated_line line = {.line = frame->file ? frame->line : 0};
    TRY(string_table_keep(&annotation->strings, frame->file ? frame->file : "", &line.file));
    TRY(intern(&annotation->lines, line, &place, line));
    tally_add(&annotation->lines.items[place].tally, tally);
    return NULL;
}

static int compare_heaviest_first(const void *a, const void *b)
{
    const struct annotated_body *first = a;
    const struct annotated_body *second = b;
    return COMPARE(second->tally.weight, first->tally.weight)
               ?: COMPARE(first->offset, second->offset);
}

struct pevkit_error *pevkit_annotation_create(const char *path,
                                              const struct pevkit_annotation_options *options,
                                              struct pevkit_annotation **annotation)
{
    AUTO(pevkit_annotation) struct pevkit_annotation *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    TRY(SIZED_STRUCT_COPY(&created->options, options));
    if (created->options.function)
        TRY(string_table_keep(&created->strings, created->options.function, &created->function));
    TRY(sample_settings_init(&created->settings, created->options.samples));
    TRY(replay_open(&created->replay, path, &created->settings));
    AUTO(all_samples) struct all_samples samples = {0};
    TRY(read_samples(created, &samples));
    if (!samples.saw_code && is_of_wall_time(created->replay.recording))
        TRY(note_only_waits(&created->notices, created->replay.title));
    else if (created->replay.sample_count)
        TRY(choose_samples(created, &samples));
    for (uint32_t site = 0; site < created->by_site.count; site++)
        if (created->by_site.items[site].samples)
            TRY(add_site(created, site));
    vector_sort(&created->bodies, compare_heaviest_first);
    vector_for_each(body, &created->bodies)
        TRY(annotation_disassemble(created, body));
    TRY(annotation_read_sources(created));
    TRY(replay_explain_gaps(&created->replay, &created->notices));
    *annotation = TAKE(created);
    return NULL;
}

void pevkit_annotation_destroy(struct pevkit_annotation *annotation)
{
    if (!annotation)
        return;
    vector_for_each(body, &annotation->bodies)
        vector_deinit(&body->instructions);
    interned_deinit(&annotation->bodies);
    interned_deinit(&annotation->lines);
    vector_deinit(&annotation->by_site);
    string_table_deinit(&annotation->strings);
    pevkit_notices_deinit(&annotation->notices);
    replay_deinit(&annotation->replay);
    sample_settings_deinit(&annotation->settings);
    free(annotation);
}

const struct pevkit_notices *pevkit_annotation_notices(const struct pevkit_annotation *annotation)
{
    return &annotation->notices;
}
