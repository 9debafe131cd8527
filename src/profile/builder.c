#include "profile/builder.h"

#include "base/generic_event.h"
#include "record/layout.h"

struct known_thread {
    const char *tracked_name;
    uint32_t id;
    bool is_set;
};

/* Where a site's frames lie in `site_frames`, outermost first. */
struct frame_run {
    uint32_t first;
    uint32_t count;
};

/* A function as the sites spell it, so that its strings are looked up only once. */
struct known_function {
    const char *name;
    const char *module;
    enum function_kind kind;
    uint32_t id;
};

struct profile_builder {
    struct pevkit_profile *profile;
    struct tracker *tracker;
    struct site_table *sites;
    uint32_t source;
    struct raw_stacks raw;
    INTERNED(struct known_function) functions;
    VECTOR(struct known_thread) threads; /* by serial */
    VECTOR(uint32_t) events;             /* by index: the profile's id, plus 1 */
    VECTOR(struct frame_run) runs;       /* by site */
    VECTOR(uint32_t) site_frames;
    VECTOR(uint32_t) unnamed_path;
    VECTOR(struct profile_moment) moments; /* with raw entries */
    struct profile_moment newest;          /* its entry is NO_ID if it was filtered out */
};

struct pevkit_error *profile_builder_create(struct pevkit_profile *profile, struct tracker *tracker,
                                            struct site_table *sites,
                                            struct profile_builder **builder)
{
    TRY_ALLOC(*builder = malloc(sizeof **builder));
    **builder = (struct profile_builder){
        .profile = profile, .tracker = tracker, .sites = sites, .source = profile->source_count++};
    return NULL;
}

void profile_builder_destroy(struct profile_builder *builder)
{
    if (!builder)
        return;
    raw_stacks_deinit(&builder->raw);
    interned_deinit(&builder->functions);
    vector_deinit(&builder->threads);
    vector_deinit(&builder->events);
    vector_deinit(&builder->runs);
    vector_deinit(&builder->site_frames);
    vector_deinit(&builder->unnamed_path);
    vector_deinit(&builder->moments);
    free(builder);
}

static struct pevkit_error *intern_thread(struct profile_builder *builder,
                                          const struct thread_identity *thread, uint32_t *id)
{
    TRY(vector_extend_to(&builder->threads, (size_t)thread->serial + 1));
    struct known_thread *known = &builder->threads.items[thread->serial];
    if (!known->is_set || known->tracked_name != thread->name) {
        struct profile_thread item = {.source = builder->source,
                                      .serial = thread->serial,
                                      .pid = thread->pid,
                                      .tid = thread->tid};
        char storage[16];
        TRY(profile_keep(builder->profile, thread_label(thread, storage), &item.name));
        TRY(intern(&builder->profile->threads, serial, &known->id, item));
        known->tracked_name = thread->name;
        known->is_set = true;
    }
    *id = known->id;
    return NULL;
}

struct pevkit_error *profile_builder_place(struct profile_builder *builder,
                                           const struct thread_identity *thread,
                                           const struct sample_stack *stack,
                                           struct placed_stack *placed)
{
    const struct sample_filter *filter = &builder->profile->settings.filter;
    *placed = (struct placed_stack){NO_ID, NO_ID, stack->end};
    if (!sample_filter_keeps_thread(filter, thread) || !sample_filter_keeps_module(filter, stack))
        return NULL;
    TRY(intern_thread(builder, thread, &placed->thread));
    return stack->count ? raw_stacks_intern(&builder->raw, builder->sites, stack, &placed->node)
                        : NULL;
}

struct pevkit_error *profile_builder_add_stack(struct profile_builder *builder, uint32_t event,
                                               const struct thread_identity *thread,
                                               const struct sample_stack *stack, struct tally tally)
{
    tally_add(&builder->profile->events.items[event].all, tally);
    builder->newest = (struct profile_moment){.weight = tally.weight, .entry = NO_ID};
    struct raw_entry entry = {.event = event, .named = NO_ID};
    TRY(profile_builder_place(builder, thread, stack, &entry.stack));
    if (entry.stack.thread == NO_ID)
        return NULL;
    uint32_t id;
    TRY(raw_stacks_intern_entry(&builder->raw, entry, &id));
    tally_add(&builder->raw.entries.items[id].tally, tally);
    builder->newest.entry = id;
    return NULL;
}

struct pevkit_error *profile_builder_add_time(struct profile_builder *builder,
                                              struct profile_time time)
{
    if (!builder->profile->settings.with_timeline || builder->newest.entry == NO_ID)
        return NULL;
    builder->newest.start = time.start;
    builder->newest.duration = time.duration;
    builder->newest.cpu = time.cpu;
    return vector_push(&builder->moments, builder->newest);
}

static struct pevkit_error *intern_event(struct profile_builder *builder,
                                         const struct pevkit_event_info *event, uint32_t *id)
{
    TRY(vector_extend_to(&builder->events, event->index + 1));
    if (!builder->events.items[event->index]) {
        TRY(profile_add_event(builder->profile, event->name, attr_is_clock(event->attr), id));
        builder->events.items[event->index] = *id + 1;
    }
    *id = builder->events.items[event->index] - 1;
    return NULL;
}

/* A clock that was asked to fire too often fires less often, yet gives the period asked for. */
static uint64_t weight_of(const struct pevkit_record *sample)
{
    const struct perf_event_attr *attr = sample->event->attr;
    bool was_slowed = attr_is_clock(attr) && !attr->freq && attr->sample_period &&
                      attr->sample_period < SHORTEST_TIMER_NS &&
                      !(attr->sample_type & PERF_SAMPLE_READ);
    return was_slowed ? sample->sample.period / attr->sample_period * SHORTEST_TIMER_NS
                      : sample->sample.period;
}

struct pevkit_error *profile_builder_add_sample(struct profile_builder *builder,
                                                const struct pevkit_record *sample)
{
    const struct sample_filter *filter = &builder->profile->settings.filter;
    if (event_is_dummy(sample->event))
        return NULL;
    uint32_t event;
    TRY(intern_event(builder, sample->event, &event));
    if (!sample_filter_keeps_time(filter, sample->time))
        return NULL;
    struct thread_identity thread;
    TRY(tracker_thread(builder->tracker, sample->pid, sample->tid, &thread));
    struct sample_stack stack = {0};
    if (sample_filter_keeps_thread(filter, &thread))
        TRY(tracker_sample_stack(builder->tracker, sample, &stack));
    TRY(profile_builder_add_stack(builder, event, &thread, &stack,
                                  (struct tally){1, weight_of(sample)}));
    return profile_builder_add_time(builder, (struct profile_time){sample->time, 0, sample->cpu});
}

static struct pevkit_error *intern_function(struct profile_builder *builder,
                                            struct profile_function function, uint32_t *id)
{
    uint32_t place;
    TRY(intern(&builder->functions, kind, &place,
               (struct known_function){function.name, function.module, function.kind, NO_ID}));
    struct known_function *known = &builder->functions.items[place];
    if (known->id == NO_ID)
        TRY(profile_add_function(builder->profile, function, &known->id));
    *id = known->id;
    return NULL;
}

static struct pevkit_error *add_site_frames(struct profile_builder *builder, uint32_t id)
{
    struct pevkit_profile *profile = builder->profile;
    TRY(site_table_name(builder->sites, id));
    const struct site *site = &builder->sites->sites.items[id];
    struct frame_run run = {(uint32_t)builder->site_frames.count, site->source_count};
    uint32_t host = NO_ID;
    for (uint32_t i = site->source_count; i-- > 0;) {
        const struct source_frame *source = &builder->sites->sources.items[site->first_source + i];
        struct profile_function function = {
            .name = source->function,
            .module =
                site->location.module ? site->module_label ?: site->location.module->path : NULL,
            .kind = site->in_kernel ? FUNCTION_KERNEL : FUNCTION_USER};
        struct profile_frame frame = {.line = source->line, .host = host};
        TRY(intern_function(builder, function, &frame.function));
        TRY(profile_keep(profile, source->file, &frame.file));
        uint32_t frame_id;
        TRY(intern(&profile->frames, host, &frame_id, frame));
        TRY(vector_push(&builder->site_frames, frame_id));
        if (host == NO_ID)
            host = frame.function;
    }
    builder->runs.items[id] = run;
    return NULL;
}

static struct pevkit_error *descend_through_site(struct profile_builder *builder, uint32_t site,
                                                 uint32_t *node)
{
    if (builder->runs.items[site].count == 0)
        TRY(add_site_frames(builder, site));
    struct frame_run run = builder->runs.items[site];
    for (uint32_t i = 0; i < run.count; i++)
        TRY(profile_descend(builder->profile, builder->site_frames.items[run.first + i], node));
    return NULL;
}

/* Climbs to the nearest caller that has a named node, and names the nodes on the way back. */
static struct pevkit_error *name_stack(struct profile_builder *builder, uint32_t raw, bool cut,
                                       uint32_t *node)
{
    struct raw_node *nodes = builder->raw.nodes.items;
    builder->unnamed_path.count = 0;
    for (; raw != NO_ID && nodes[raw].named[cut] == NO_ID; raw = nodes[raw].parent)
        TRY(vector_push(&builder->unnamed_path, raw));
    *node = raw == NO_ID ? NO_ID : nodes[raw].named[cut];
    if (raw == NO_ID && cut)
        TRY(profile_descend_synthetic(builder->profile, CUT_FRAME_NAME, node));
    for (size_t i = builder->unnamed_path.count; i-- > 0;) {
        struct raw_node *step = &nodes[builder->unnamed_path.items[i]];
        TRY(descend_through_site(builder, step->site, node));
        step->named[cut] = *node;
    }
    return *node == NO_ID ? profile_descend_synthetic(builder->profile, UNKNOWN_NAME, node) : NULL;
}

static struct pevkit_error *judge(struct profile_builder *builder,
                                  const struct placed_stack *placed, bool *cut)
{
    *cut = placed->end == STACK_CUT;
    if (placed->end != STACK_UNJUDGED)
        return NULL;
    struct root_search search = {0};
    for (uint32_t raw = placed->node; raw != NO_ID && !search.found;
         raw = builder->raw.nodes.items[raw].parent) {
        uint32_t site = builder->raw.nodes.items[raw].site;
        TRY(site_table_name(builder->sites, site));
        root_search_step(&search, &builder->sites->sites.items[site]);
    }
    *cut = !search.found;
    return NULL;
}

struct pevkit_error *profile_builder_name(struct profile_builder *builder,
                                          const struct placed_stack *placed, uint32_t *node,
                                          enum stack_end *end)
{
    *node = NO_ID;
    *end = placed->end;
    if (placed->thread == NO_ID)
        return NULL;
    bool kept;
    TRY(site_table_is_kept(
        builder->sites, placed->node == NO_ID ? NO_ID : builder->raw.nodes.items[placed->node].site,
        &builder->profile->settings.filter, &kept));
    if (!kept)
        return NULL;
    TRY(vector_extend_to(&builder->runs, builder->sites->sites.count));
    bool cut;
    TRY(judge(builder, placed, &cut));
    *end = cut ? STACK_CUT : placed->end;
    return name_stack(builder, placed->node, cut, node);
}

struct pevkit_error *profile_builder_add_named(struct profile_builder *builder,
                                               struct profile_entry entry, enum stack_end end,
                                               uint32_t *id)
{
    struct pevkit_profile *profile = builder->profile;
    struct tally tally = entry.tally;
    entry.tally = (struct tally){0};
    TRY(intern(&profile->entries, node, id, entry));
    tally_add(&profile->entries.items[*id].tally, tally);

    struct profile_event *event = &profile->events.items[entry.event];
    tally_add(&event->kept, tally);
    event->cut_samples += end == STACK_CUT ? tally.samples : 0;
    event->samples_with_stacks += end == STACK_NOT_RECORDED ? 0 : tally.samples;
    return NULL;
}

static struct pevkit_error *flush_entry(struct profile_builder *builder, struct raw_entry *raw)
{
    struct profile_entry entry = {
        .event = raw->event, .thread = raw->stack.thread, .tally = raw->tally};
    enum stack_end end;
    TRY(profile_builder_name(builder, &raw->stack, &entry.node, &end));
    return entry.node == NO_ID ? NULL : profile_builder_add_named(builder, entry, end, &raw->named);
}

static struct pevkit_error *flush_moments(struct profile_builder *builder)
{
    struct pevkit_profile *profile = builder->profile;
    TRY(vector_reserve(&profile->timeline, profile->timeline.count + builder->moments.count));
    vector_for_each(moment, &builder->moments) {
        moment->entry = builder->raw.entries.items[moment->entry].named;
        if (moment->entry != NO_ID)
            profile->timeline.items[profile->timeline.count++] = *moment;
    }
    vector_deinit(&builder->moments);
    return NULL;
}

struct pevkit_error *profile_builder_flush(struct profile_builder *builder)
{
    vector_for_each(entry, &builder->raw.entries)
        TRY(flush_entry(builder, entry));
    TRY(flush_moments(builder));
    interned_deinit(&builder->raw.entries);
    return NULL;
}
