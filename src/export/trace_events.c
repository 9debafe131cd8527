/*
 * Chrome's trace events, for Perfetto. Stacks are nested slices. With switches, each thread has a
 * track of its states, with its stacks on a second; each CPU has one too; and arrows show who woke
 * whom.
 */
#include "export/json_stream.h"
#include "export/lanes.h"

enum {
    US_DECIMALS = 3,
    /* Above every id that the kernel gives. */
    STACK_TRACK_OFFSET = 1 << 22,
    CPU_PROCESS = 1 << 23
};

struct track {
    uint64_t pid;
    uint64_t tid;
};

struct open_slice {
    uint32_t node;
    uint64_t start;
};

struct trace {
    struct pevkit_profile *profile;
    struct json_stream json;
    struct lanes lanes;
    VECTOR(const char *) function_names; /* quoted, as are the next */
    VECTOR(const char *) thread_names;
    struct hash_map named_tracks;
    VECTOR(struct open_slice) slices; /* outermost first */
    VECTOR(uint32_t) path;
    VECTOR(uint32_t) depths; /* by node */
    size_t event_count;
};

static void trace_deinit(struct trace *trace)
{
    json_stream_deinit(&trace->json);
    lanes_deinit(&trace->lanes);
    vector_deinit(&trace->function_names);
    vector_deinit(&trace->thread_names);
    hash_map_deinit(&trace->named_tracks);
    vector_deinit(&trace->slices);
    vector_deinit(&trace->path);
    vector_deinit(&trace->depths);
}

DEFINE_AUTO_VALUE(trace)

/* Leaves the event open. */
static void begin_event(struct trace *trace, const char *phase, const char *quoted_name,
                        struct track track)
{
    json_stream_put(&trace->json, trace->event_count++ ? "},\n{\"ph\":" : "{\"ph\":");
    json_stream_put(&trace->json, phase);
    json_stream_put(&trace->json, ",\"name\":");
    json_stream_put(&trace->json, quoted_name);
    json_stream_number(&trace->json, ",\"pid\":", track.pid, 0);
    json_stream_number(&trace->json, ",\"tid\":", track.tid, 0);
}

static struct pevkit_error *write_slice(struct trace *trace, const char *quoted_name,
                                        struct track track, uint64_t start, uint64_t end)
{
    TRY(json_stream_flush(&trace->json, false));
    begin_event(trace, "\"X\"", quoted_name, track);
    json_stream_number(&trace->json, ",\"ts\":", start, US_DECIMALS);
    json_stream_number(&trace->json, ",\"dur\":", end - start, US_DECIMALS);
    return NULL;
}

static struct pevkit_error *write_name(struct trace *trace, const char *kind, struct track track,
                                       const char *name)
{
    TRY(json_stream_quote(&trace->json, name, &name));
    begin_event(trace, "\"M\"", kind, track);
    buffer_append_format(&trace->json.pending, ",\"args\":{\"name\":%s}", name);
    return NULL;
}

/* Names a track the first time, and its process along with its first thread. */
static struct pevkit_error *name_track(struct trace *trace, struct track track, const char *name,
                                       const char *suffix)
{
    if (hash_map_find(&trace->named_tracks, track.tid))
        return NULL;
    TRY(hash_map_put(&trace->named_tracks, track.tid, 1));
    if (track.pid == track.tid)
        TRY(write_name(trace, "\"process_name\"", track, name));
    AUTO_FREE char *whole = text_format("%s%s", name, suffix);
    TRY_ALLOC(whole);
    return write_name(trace, "\"thread_name\"", track, whole);
}

static struct track track_of(const struct trace *trace, const struct profile_thread *thread)
{
    return (struct track){view_distinct_id(trace->profile, thread, thread->pid),
                          view_distinct_id(trace->profile, thread, thread->tid)};
}

static struct pevkit_error *close_slices(struct trace *trace, struct track track, size_t kept,
                                         uint64_t end)
{
    /* Outermost first, which is how slices of one extent must come to nest. */
    for (size_t i = kept; i < trace->slices.count; i++) {
        uint32_t function =
            profile_node_frame(trace->profile, trace->slices.items[i].node)->function;
        const char **name = &trace->function_names.items[function];
        if (!*name) {
            TRY(profile_function_label(trace->profile, function, name));
            TRY(json_stream_quote(&trace->json, *name, name));
        }
        TRY(write_slice(trace, *name, track, trace->slices.items[i].start, end));
    }
    trace->slices.count = kept;
    return NULL;
}

static struct pevkit_error *enter_stack(struct trace *trace, struct track track, uint32_t node,
                                        uint64_t time)
{
    const uint32_t *depths = trace->depths.items;
    for (; node != NO_ID &&
           (depths[node] >= trace->slices.count || trace->slices.items[depths[node]].node != node);
         node = trace->profile->nodes.items[node].parent)
        TRY(vector_push(&trace->path, node));
    TRY(close_slices(trace, track, node == NO_ID ? 0 : depths[node] + 1, time));
    while (trace->path.count)
        TRY(vector_push(&trace->slices,
                        (struct open_slice){trace->path.items[--trace->path.count], time}));
    return NULL;
}

/* A sample lasts until the next if that follows on, and otherwise for the usual time. */
static struct pevkit_error *write_stacks(struct trace *trace, const struct lane *lane)
{
    const struct profile_thread *thread = &trace->profile->threads.items[lane->thread];
    struct track track = track_of(trace, thread);
    bool has_states = trace->profile->wall.intervals.count > 0;
    track.tid += has_states ? STACK_TRACK_OFFSET : 0;
    TRY(name_track(trace, track, thread->name, has_states ? " (stacks)" : ""));
    uint64_t origin = lanes_origin(&trace->lanes, trace->profile, lane->thread);
    uint64_t end = 0;
    vector_for_each(slot, &lane->moments) {
        uint64_t start = (*slot)->start - origin;
        if (start > end + trace->lanes.sample_ns / 2)
            TRY(close_slices(trace, track, 0, end));
        TRY(enter_stack(trace, track, trace->profile->entries.items[(*slot)->entry].node, start));
        end = start + ((*slot)->duration ?: trace->lanes.sample_ns);
    }
    return close_slices(trace, track, 0, end);
}

static struct pevkit_error *write_cpu_turn(struct trace *trace,
                                           const struct wall_interval *interval, uint64_t origin)
{
    const struct profile_thread *thread = &trace->profile->threads.items[interval->thread];
    uint64_t process = view_distinct_id(trace->profile, thread, CPU_PROCESS);
    struct track track = {process, process + 1 + interval->cpu};
    if (!hash_map_find(&trace->named_tracks, track.tid)) {
        TRY(write_name(trace, "\"process_name\"", track, "CPUs"));
        TRY(name_track(trace, track, "CPU ", text_of_count(interval->cpu).text));
    }
    const char **name = &trace->thread_names.items[interval->thread];
    if (!*name)
        TRY(json_stream_quote(&trace->json, thread->name, name));
    TRY(write_slice(trace, *name, track, interval->start - origin, interval->end - origin));
    json_stream_number(&trace->json, ",\"args\":{\"tid\":", thread->tid, 0);
    json_stream_put(&trace->json, "}");
    return NULL;
}

/* Each end binds to the slice around it: the waker's turn, and the woken thread's wait for a CPU.
 */
static void write_arrow(struct trace *trace, struct track from, struct track to, uint64_t time)
{
    uint64_t id = trace->event_count;
    begin_event(trace, "\"s\"", "\"wake-up\"", from);
    json_stream_number(&trace->json, ",\"cat\":\"sched\",\"id\":", id, 0);
    json_stream_number(&trace->json, ",\"ts\":", time, US_DECIMALS);
    begin_event(trace, "\"f\"", "\"wake-up\"", to);
    json_stream_number(&trace->json, ",\"bp\":\"e\",\"cat\":\"sched\",\"id\":", id, 0);
    json_stream_number(&trace->json, ",\"ts\":", time + 1, US_DECIMALS);
}

static const char *state_name(const struct wall_interval *interval)
{
    static const char *const sleeps[SLEEP_KIND_COUNT] = {
        "\"Blocked\"", "\"Blocked\"", "\"Blocked (uninterruptible)\"", "\"Blocked (stopped)\"",
        "\"Blocked (idle)\""};
    return interval->state == SCHEDULE_RUNNING    ? "\"Running\""
           : interval->state == SCHEDULE_RUNNABLE ? "\"Runnable\""
           : interval->state == SCHEDULE_BLOCKED  ? sleeps[interval->sleep]
                                                  : "\"Unknown\"";
}

static struct pevkit_error *write_switches(struct trace *trace)
{
    const struct pevkit_profile *profile = trace->profile;
    AUTO(hash_map) struct hash_map threads_by_id = {0};
    vector_for_each(interval, &profile->wall.intervals) {
        struct profile_thread *thread =
            &profile->threads.items[trace->lanes.last_names.items[interval->thread]];
        TRY(name_track(trace, track_of(trace, thread), thread->name, ""));
        TRY(hash_map_put_pointer(&threads_by_id, track_of(trace, thread).tid, thread));
    }
    vector_for_each(interval, &profile->wall.intervals) {
        const struct profile_thread *thread = &profile->threads.items[interval->thread];
        uint64_t origin = lanes_origin(&trace->lanes, profile, interval->thread);
        TRY(write_slice(trace, state_name(interval), track_of(trace, thread),
                        interval->start - origin, interval->end - origin));
        if (interval->state == SCHEDULE_RUNNING && interval->cpu != PEVKIT_UNKNOWN_ID)
            TRY(write_cpu_turn(trace, interval, origin));
        const struct profile_thread *waker = hash_map_find_pointer(
            &threads_by_id, view_distinct_id(trace->profile, thread, interval->waker_tid));
        if (waker && interval->waker_tid != PEVKIT_UNKNOWN_ID)
            write_arrow(trace, track_of(trace, waker), track_of(trace, thread),
                        interval->start - origin);
    }
    return NULL;
}

struct pevkit_error *trace_view_write(struct view *view)
{
    struct pevkit_profile *profile = view->profile;
    TRY(view_choose_one_event(view));
    AUTO(trace) struct trace trace = {.profile = profile, .json.out = view->out};
    TRY(lanes_build(&trace.lanes, view));
    TRY(vector_extend_to(&trace.function_names, profile->functions.count));
    TRY(vector_extend_to(&trace.thread_names, profile->threads.count));
    vector_for_each(node, &profile->nodes)
        TRY(vector_push(&trace.depths,
                        node->parent == NO_ID ? 0 : trace.depths.items[node->parent] + 1));

    json_stream_put(&trace.json, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    TRY(write_switches(&trace));
    vector_for_each(lane, &trace.lanes.list)
        TRY(write_stacks(&trace, lane));
    json_stream_put(&trace.json, trace.event_count ? "}\n]}\n" : "]}\n");
    return json_stream_flush(&trace.json, true);
}
