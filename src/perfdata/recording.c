/* Records go from streams through the order, then get their deferred chains and group values. */
#include "perfdata/recording.h"

#include "base/text.h"
#include "perfdata/container.h"
#include "perfdata/deferred.h"
#include "perfdata/group_samples.h"
#include "perfdata/input_limits.h"
#include "perfdata/tool_records.h"
#include "record/order.h"

enum {
    RECORDS_PER_TURN = 256,
    TURNS_PER_PROGRESS = 1024
};

struct part {
    struct stream *stream;
    uint64_t newest_time;
    bool ended;
};

struct pevkit_recording {
    char *path;
    struct description description;
    struct container container;
    struct record_pool *pool;
    struct record_order *order;
    VECTOR(struct part) parts;
    bool past_preamble;
    bool all_read;
    bool failed;
    bool finished;

    struct deferred_queue deferred;
    struct group_samples group;
    struct pevkit_record record;

    VECTOR(struct pevkit_record_count) counts;
    size_t last_counted;
    uint64_t malformed_count;

    pevkit_progress_function *progress;
    void *progress_context;
    uint64_t turns;
    uint64_t bytes_told;
};

void pevkit_recording_destroy(struct pevkit_recording *recording)
{
    if (!recording)
        return;
    vector_for_each(part, &recording->parts)
        stream_destroy(part->stream);
    vector_deinit(&recording->parts);
    record_order_destroy(recording->order);
    record_pool_destroy(recording->pool);
    container_deinit(&recording->container);
    description_deinit(&recording->description);
    deferred_queue_deinit(&recording->deferred);
    group_samples_deinit(&recording->group);
    vector_deinit(&recording->counts);
    free(recording->path);
    free(recording);
}

static size_t place_of_count(const struct pevkit_recording *recording, uint32_t type)
{
    size_t place = 0;
    while (place < recording->counts.count && recording->counts.items[place].type < type)
        place++;
    return place;
}

static bool is_count_of(const struct pevkit_recording *recording, size_t place, uint32_t type)
{
    return place < recording->counts.count && recording->counts.items[place].type == type;
}

static bool has_records(const struct pevkit_recording *recording, uint32_t type)
{
    return is_count_of(recording, place_of_count(recording, type), type);
}

static struct pevkit_error *count_record(struct pevkit_recording *recording, uint32_t type)
{
    size_t place = recording->last_counted;
    if (!is_count_of(recording, place, type))
        place = recording->last_counted = place_of_count(recording, type);
    if (!is_count_of(recording, place, type)) {
        if (recording->counts.count == RECORD_TYPE_LIMIT)
            return error_new(PEVKIT_ERROR_LIMIT, "it has more than the limit of %d record types",
                             RECORD_TYPE_LIMIT);
        TRY(vector_reserve(&recording->counts, recording->counts.count + 1));
        struct pevkit_record_count *count = &recording->counts.items[place];
        memmove(count + 1, count, (recording->counts.count++ - place) * sizeof *count);
        *count = (struct pevkit_record_count){.type = type, .name = record_type_name(type)};
    }
    recording->counts.items[place].count++;
    return NULL;
}

/* Without times on the other records, only the file's own order puts mappings before samples. */
static uint64_t ordering_time(const struct description *description,
                              const struct perf_event_header *bytes)
{
    bool timed = description->events.count && description->events.items[0]->attr.sample_id_all;
    return timed ? record_time(description->decoder, bytes) : 0;
}

static struct pevkit_error *read_record(struct pevkit_recording *recording, struct part *part)
{
    struct framed_record record;
    TRY(stream_next(part->stream, &record));
    if (!record.bytes) {
        part->ended = true;
        return NULL;
    }
    uint32_t type = record.bytes->type;
    TRY(count_record(recording, type));
    if (type < RECORD_FIRST_TOOL_TYPE) {
        /* simpleperf describes tracepoints after the first mappings. */
        recording->past_preamble |= type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2;
        uint64_t time = ordering_time(&recording->description, record.bytes);
        part->newest_time = MAXIMUM(part->newest_time, time);
        return record_order_add(recording->order, record.block, record.bytes, time);
    }
    /* One file's round says nothing about the other files of a directory. */
    if (type == TOOL_FINISHED_ROUND && recording->parts.count == 1)
        record_order_end_round(recording->order);
    return tool_record_read(&recording->description, part->stream, record.bytes);
}

void pevkit_recording_set_progress(struct pevkit_recording *recording,
                                   pevkit_progress_function *progress, void *context)
{
    recording->progress = progress;
    recording->progress_context = context;
}

static void tell_progress(struct pevkit_recording *recording)
{
    uint64_t bytes_read = recording->description.info.bytes_read;
    if (recording->progress)
        recording->progress(recording->progress_context, bytes_read - recording->bytes_told);
    recording->bytes_told = bytes_read;
}

/* Reads on in the part that is furthest behind. A pipe is not waited for longer than needed. */
static struct pevkit_error *read_more(struct pevkit_recording *recording)
{
    struct part *behind = NULL;
    vector_for_each(part, &recording->parts)
        if (!part->ended && (!behind || part->newest_time < behind->newest_time))
            behind = part;
    if (!behind || ++recording->turns % TURNS_PER_PROGRESS == 0)
        tell_progress(recording);
    if (!behind) {
        recording->all_read = true;
        record_order_release_all(recording->order);
        return NULL;
    }
    uint64_t before = stream_bytes_read(behind->stream);
    int turn = recording->parts.count > 1 ? RECORDS_PER_TURN : 1;
    for (; turn > 0 && !behind->ended; turn--)
        TRY(read_record(recording, behind));
    recording->description.info.bytes_read += stream_bytes_read(behind->stream) - before;
    return NULL;
}

/* A pipe describes its events in its first records. */
static struct pevkit_error *read_preamble(struct pevkit_recording *recording)
{
    struct description *description = &recording->description;
    struct part *first = &recording->parts.items[0];
    while (!recording->past_preamble && !description->is_ours && !first->ended &&
           !record_order_is_full(recording->order))
        TRY(read_record(recording, first));
    description->info.bytes_read =
        recording->container.parts.items[0].offset + stream_bytes_read(first->stream);
    if (description->events.count == 0 && !recording->container.is_empty)
        return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT, "it describes no event"),
                                 "Its recorder failed at the start. Record it again.");
    return description_complete_events(description);
}

static struct pevkit_error *start_reading(struct pevkit_recording *recording)
{
    TRY(record_decoder_create(&recording->description.decoder));
    TRY(container_open(&recording->container, recording->path, &recording->description));
    TRY(record_pool_create(&recording->pool));
    TRY(record_order_create(ORDER_WINDOW_BYTES, &recording->order));
    vector_for_each(range, &recording->container.parts) {
        TRY(vector_push(&recording->parts, (struct part){0}));
        TRY(stream_create(*range, recording->pool, recording->container.parts.count,
                          &vector_last(&recording->parts).stream));
    }
    return read_preamble(recording);
}

static struct pevkit_error *name_the_recording(const char *path, struct pevkit_error *error)
{
    if (text_equal(path, "-"))
        return error_with_context(error, "cannot read standard input");
    return error_with_context(error, "cannot read '%s'", path);
}

struct pevkit_error *pevkit_recording_open(const char *path, struct pevkit_recording **recording)
{
    AUTO(pevkit_recording) struct pevkit_recording *opened = calloc(1, sizeof *opened);
    TRY_ALLOC(opened);
    TRY_ALLOC(opened->path = strdup(path));
    struct pevkit_error *error = start_reading(opened);
    if (error)
        return name_the_recording(path, error);
    *recording = TAKE(opened);
    return NULL;
}

/* What kept the recording from ending as its recorder meant it to, or NULL. */
static const char *describe_ending(const struct pevkit_recording *recording)
{
    const struct container *container = &recording->container;
    if (container->is_empty)
        return "is empty";
    bool cut = container->has_known_size &&
               stream_bytes_read(recording->parts.items[0].stream) < container->parts.items[0].size;
    vector_for_each(part, &recording->parts) {
        if (stream_ending(part->stream) == STREAM_DAMAGED)
            return "is damaged; only the records before the damage were read";
        cut |= stream_ending(part->stream) == STREAM_CUT;
    }
    if (cut && !container->is_unfinished)
        return "is truncated; only its whole records were read";
    if (container->is_unfinished ||
        (recording->description.is_ours && !recording->description.is_complete))
        return "is incomplete: its recorder was killed, could not write, or is "
               "still running";
    return NULL;
}

static struct pevkit_error *add_notice_about(struct pevkit_recording *recording,
                                             const char *predicate)
{
    struct pevkit_notices *notices = &recording->description.notices;
    if (text_equal(recording->path, "-"))
        return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE, "standard input %s", predicate);
    return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE, "'%s' %s", recording->path, predicate);
}

static struct pevkit_error *add_final_notices(struct pevkit_recording *recording)
{
    struct pevkit_notices *notices = &recording->description.notices;
    const char *ending = describe_ending(recording);
    if (ending)
        TRY(add_notice_about(recording, ending));
    if (recording->malformed_count)
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                        "records that are malformed or of no known event were skipped: %s",
                        text_of_count(recording->malformed_count).text));
    uint64_t late = record_order_late_count(recording->order);
    if (late)
        TRY(notices_add(notices, PEVKIT_NOTICE_ADVICE,
                        "records that came too late to be put in time order: %s",
                        text_of_count(late).text));
    if (has_records(recording, TOOL_AUXTRACE))
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                        "the recording's hardware trace was skipped; `perf inject --itrace` turns "
                        "it into samples"));
    if (!has_records(recording, PERF_RECORD_SAMPLE) &&
        !has_records(recording, PERF_RECORD_SWITCH) &&
        !has_records(recording, PERF_RECORD_SWITCH_CPU_WIDE))
        TRY(add_notice_about(recording, "holds no samples"));
    return description_complete_events(&recording->description);
}

/* One malformed record does not spoil the rest, since its size still leads to the next. */
static struct pevkit_error *decode(struct pevkit_recording *recording,
                                   const struct perf_event_header *bytes, bool *usable)
{
    struct pevkit_record *record = &recording->record;
    struct pevkit_error *error = record_decode(recording->description.decoder, bytes, record);
    if (error && pevkit_error_kind(error) != PEVKIT_ERROR_FORMAT)
        return error;
    *usable = !error_discard(error) && (record->event || record->type != PERF_RECORD_SAMPLE);
    recording->malformed_count += !*usable;
    return NULL;
}

static struct pevkit_error *next_in_order(struct pevkit_recording *recording, bool *found)
{
    for (*found = false; !*found;) {
        const struct perf_event_header *bytes = record_order_next(recording->order);
        if (bytes)
            TRY(decode(recording, bytes, found));
        else if (recording->all_read)
            break;
        else
            TRY(read_more(recording));
    }
    return NULL;
}

static struct pevkit_error *next_with_whole_chain(struct pevkit_recording *recording, bool *found)
{
    struct deferred_queue *deferred = &recording->deferred;
    for (bool at_end = false;;) {
        TRY(deferred_queue_next(deferred, recording->description.decoder, at_end,
                                &recording->record, found));
        if (*found || at_end)
            return NULL;
        TRY(next_in_order(recording, found));
        at_end = !*found;
        if (*found && !deferred_queue_wants(deferred, &recording->record))
            return NULL;
        if (*found)
            TRY(deferred_queue_add(deferred, &recording->record));
    }
}

static struct pevkit_error *next_record(struct pevkit_recording *recording, bool *found)
{
    do {
        TRY(group_samples_next(&recording->group, recording->description.decoder,
                               &recording->record, found));
        if (*found)
            return NULL;
        TRY(next_with_whole_chain(recording, found));
    } while (*found && group_samples_begin(&recording->group, &recording->record));
    if (*found || recording->finished)
        return NULL;
    recording->finished = true;
    return add_final_notices(recording);
}

struct pevkit_error *pevkit_recording_next(struct pevkit_recording *recording,
                                           const struct pevkit_record **record)
{
    *record = NULL;
    bool found = false;
    struct pevkit_error *error = recording->failed
                                     ? error_new(PEVKIT_ERROR_USAGE, "reading has already failed")
                                     : next_record(recording, &found);
    if (error) {
        recording->failed = true;
        return name_the_recording(recording->path, error);
    }
    if (found)
        *record = &recording->record;
    return NULL;
}

const struct pevkit_recording_info *pevkit_recording_info(const struct pevkit_recording *recording)
{
    return &recording->description.info;
}

const struct pevkit_event_info *pevkit_recording_event(const struct pevkit_recording *recording,
                                                       size_t index)
{
    const struct description *description = &recording->description;
    return index < description->events.count ? &description->events.items[index]->info : NULL;
}

const struct pevkit_record_count *
pevkit_recording_record_count(const struct pevkit_recording *recording, size_t index)
{
    return index < recording->counts.count ? &recording->counts.items[index] : NULL;
}

const struct pevkit_notices *pevkit_recording_notices(const struct pevkit_recording *recording)
{
    return &recording->description.notices;
}

const char *const *recording_command_words(const struct pevkit_recording *recording)
{
    return recording->description.command_words;
}

const struct stored_name *recording_stored_name(const struct pevkit_recording *recording,
                                                size_t index)
{
    const struct description *description = &recording->description;
    return index < description->names.count ? description->names.items[index] : NULL;
}

const struct recorded_build_id *recording_build_id(const struct pevkit_recording *recording,
                                                   size_t index)
{
    const struct description *description = &recording->description;
    return index < description->build_ids.count ? description->build_ids.items[index] : NULL;
}
