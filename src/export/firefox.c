/* The Firefox Profiler's Gecko format, version 24, which later profilers upgrade as they load it.
 */
#include "export/json_stream.h"
#include "export/lanes.h"

enum {
    MS_DECIMALS = 6,
    /* The format has no weights, so a wait is many samples. Their interval grows to keep to this
     * many. */
    MOST_WALL_SAMPLES = 1000000
};

#define CATEGORY(name, colour)                                                                     \
    "{\"name\":\"" name "\",\"color\":\"" colour "\",\"subcategories\":[\"Other\"]}"

/* In the order of enum function_kind, and then of the two states of waiting. */
static const char categories[] =
    CATEGORY("User", "yellow") "," CATEGORY("Kernel", "orange") "," CATEGORY(
        "Other", "grey") "," CATEGORY("Runnable", "purple") "," CATEGORY("Blocked", "blue");

/* Each thread has its own tables, in which only what it uses has a place. */
struct thread_tables {
    VECTOR(uint32_t) stack_places; /* by node, plus 1 */
    VECTOR(uint32_t) frame_places; /* by function, plus 1 */
    VECTOR(uint32_t) nodes;
    VECTOR(uint32_t) functions;
    VECTOR(uint32_t) path;
};

struct gecko {
    struct pevkit_profile *profile;
    struct json_stream json;
    struct lanes lanes;
    struct thread_tables tables;
    VECTOR(const char *) locations; /* by function, quoted */
    uint64_t wall_step_ns;          /* 0 if each moment is one sample */
};

static void gecko_deinit(struct gecko *gecko)
{
    json_stream_deinit(&gecko->json);
    lanes_deinit(&gecko->lanes);
    vector_deinit(&gecko->tables.stack_places);
    vector_deinit(&gecko->tables.frame_places);
    vector_deinit(&gecko->tables.nodes);
    vector_deinit(&gecko->tables.functions);
    vector_deinit(&gecko->tables.path);
    vector_deinit(&gecko->locations);
}

DEFINE_AUTO_VALUE(gecko)

/* A stack's place comes after its caller's. */
static struct pevkit_error *place_stack(struct gecko *gecko, uint32_t node)
{
    struct thread_tables *tables = &gecko->tables;
    for (; node != NO_ID && !tables->stack_places.items[node];
         node = gecko->profile->nodes.items[node].parent)
        TRY(vector_push(&tables->path, node));
    while (tables->path.count) {
        node = tables->path.items[--tables->path.count];
        TRY(vector_push(&tables->nodes, node));
        tables->stack_places.items[node] = (uint32_t)tables->nodes.count;
        uint32_t function = profile_node_frame(gecko->profile, node)->function;
        if (tables->frame_places.items[function])
            continue;
        TRY(vector_push(&tables->functions, function));
        tables->frame_places.items[function] = (uint32_t)tables->functions.count;
    }
    return NULL;
}

static struct pevkit_error *write_samples(struct gecko *gecko, const struct lane *lane)
{
    struct json_stream *json = &gecko->json;
    json_stream_put(
        json, ",\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[");
    uint64_t origin = lanes_origin(&gecko->lanes, gecko->profile, lane->thread);
    uint64_t step = gecko->wall_step_ns;
    uint64_t unspent = step / 2;
    uint64_t time = 0;
    const char *opening = "[";
    vector_for_each(slot, &lane->moments) {
        const struct profile_moment *moment = *slot;
        uint32_t node = gecko->profile->entries.items[moment->entry].node;
        uint64_t count = step ? MINIMUM((unspent + moment->weight) / step, MOST_WALL_SAMPLES) : 1;
        unspent = step ? (unspent + moment->weight) % step : 0;
        if (count)
            TRY(place_stack(gecko, node));
        for (uint64_t i = 0; i < count; i++, opening = ",[") {
            time = MAXIMUM(time, moment->start - origin + moment->duration / count * i);
            json_stream_number(json, opening, gecko->tables.stack_places.items[node] - 1, 0);
            json_stream_number(json, ",", time, MS_DECIMALS);
            json_stream_put(json, ",0]");
            TRY(json_stream_flush(json, false));
        }
    }
    return NULL;
}

static struct pevkit_error *write_stacks(struct gecko *gecko)
{
    struct json_stream *json = &gecko->json;
    const struct thread_tables *tables = &gecko->tables;
    json_stream_put(json, "]},\"stackTable\":{\"schema\":{\"frame\":0,\"prefix\":1},\"data\":[");
    vector_for_each(node, &tables->nodes) {
        uint32_t parent = gecko->profile->nodes.items[*node].parent;
        uint32_t function = profile_node_frame(gecko->profile, *node)->function;
        json_stream_number(json, node == tables->nodes.items ? "[" : ",[",
                           tables->frame_places.items[function] - 1, 0);
        if (parent != NO_ID)
            json_stream_number(json, ",", tables->stack_places.items[parent] - 1, 0);
        json_stream_put(json, parent == NO_ID ? ",null]" : "]");
        TRY(json_stream_flush(json, false));
    }
    return NULL;
}

/* The profiler takes "NAME (in MODULE)" apart. */
static struct pevkit_error *location_of(struct gecko *gecko, uint32_t function, const char **quoted)
{
    if (!gecko->locations.items[function]) {
        const char *module = gecko->profile->functions.items[function].module;
        const char *label;
        TRY(profile_function_label(gecko->profile, function, &label));
        AUTO_FREE char *location =
            module ? text_format("%s (in %s)", label, module_short_name(module)) : strdup(label);
        TRY_ALLOC(location);
        TRY(json_stream_quote(&gecko->json, location, &gecko->locations.items[function]));
    }
    *quoted = gecko->locations.items[function];
    return NULL;
}

static struct pevkit_error *write_frames(struct gecko *gecko)
{
    struct json_stream *json = &gecko->json;
    const struct thread_tables *tables = &gecko->tables;
    json_stream_put(
        json,
        "]},\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
        "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
        "\"subcategory\":8},\"data\":[");
    for (size_t i = 0; i < tables->functions.count; i++) {
        const struct profile_function *function =
            &gecko->profile->functions.items[tables->functions.items[i]];
        json_stream_number(json, i ? ",[" : "[", i, 0);
        json_stream_number(json, ",false,0,null,null,null,null,",
                           (uint64_t)function->kind + profile_function_state(function), 0);
        json_stream_put(json, ",0]");
    }
    json_stream_put(json, "]},\"stringTable\":[");
    vector_for_each(function, &tables->functions) {
        const char *location;
        TRY(location_of(gecko, *function, &location));
        json_stream_put(json, function == tables->functions.items ? "" : ",");
        json_stream_put(json, location);
    }
    json_stream_put(json, "]}");
    return json_stream_flush(json, false);
}

static struct pevkit_error *write_thread(struct gecko *gecko, const struct lane *lane)
{
    struct json_stream *json = &gecko->json;
    struct thread_tables *tables = &gecko->tables;
    const struct profile_thread *thread = &gecko->profile->threads.items[lane->thread];
    const char *name;
    TRY(json_stream_quote(json, thread->name, &name));
    json_stream_put(json, lane == gecko->lanes.list.items ? "{\"name\":" : ",\n{\"name\":");
    json_stream_put(json, name);
    json_stream_number(json, ",\"pid\":", view_distinct_id(gecko->profile, thread, thread->pid), 0);
    json_stream_number(json, ",\"tid\":", view_distinct_id(gecko->profile, thread, thread->tid), 0);
    json_stream_put(json,
                    ",\"processType\":\"default\",\"registerTime\":0,\"unregisterTime\":null,"
                    "\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
                    "\"category\":4,\"data\":5},\"data\":[]}");
    TRY(write_samples(gecko, lane));
    TRY(write_stacks(gecko));
    TRY(write_frames(gecko));
    while (tables->nodes.count)
        tables->stack_places.items[tables->nodes.items[--tables->nodes.count]] = 0;
    while (tables->functions.count)
        tables->frame_places.items[tables->functions.items[--tables->functions.count]] = 0;
    return NULL;
}

struct pevkit_error *firefox_view_write(struct view *view)
{
    TRY(view_choose_one_event(view));
    AUTO(gecko) struct gecko gecko = {.profile = view->profile, .json.out = view->out};
    TRY(lanes_build(&gecko.lanes, view));
    TRY(vector_extend_to(&gecko.tables.stack_places, view->profile->nodes.count));
    TRY(vector_extend_to(&gecko.tables.frame_places, view->profile->functions.count));
    TRY(vector_extend_to(&gecko.locations, view->profile->functions.count));
    if (view->event != NO_ID && view_event(view)->is_wall)
        gecko.wall_step_ns =
            MAXIMUM(gecko.lanes.sample_ns, view_event(view)->kept.weight / MOST_WALL_SAMPLES);

    struct json_stream *json = &gecko.json;
    AUTO_FREE char *title = view_title(view);
    const char *product;
    TRY_ALLOC(title);
    TRY(json_stream_quote(json, title, &product));
    json_stream_number(json, "{\"meta\":{\"version\":24,\"interval\":",
                       gecko.wall_step_ns ?: gecko.lanes.sample_ns, MS_DECIMALS);
    buffer_append_format(
        &json->pending,
        ",\"product\":%s,\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,"
        "\"asyncstack\":0,\"startTime\":0,\"shutdownTime\":null,\"presymbolicated\":true,"
        "\"markerSchema\":[],\"categories\":[%s]},\"libs\":[],\"processes\":[],"
        "\"pausedRanges\":[],\"threads\":[\n",
        product, categories);
    vector_for_each(lane, &gecko.lanes.list)
        TRY(write_thread(&gecko, lane));
    json_stream_put(json, "]}\n");
    return json_stream_flush(json, true);
}
