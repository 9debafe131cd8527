#include "perfdata/tool_records.h"

#include "base/text.h"
#include "perfdata/feature_reader.h"
#include "perfdata/input_limits.h"

static struct pevkit_error *read_attr(struct description *description, struct cursor body)
{
    struct cursor ahead = body;
    cursor_u32(&ahead); /* the type */
    uint32_t size = cursor_u32(&ahead);
    struct cursor attr = cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);
    return description_add_event(description, attr, body);
}

static struct pevkit_error *read_event_update(struct description *description, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    const struct pevkit_event_info *info =
        record_decoder_find_event(description->decoder, cursor_u64(&body));
    if (kind != EVENT_UPDATE_NAME || !info || body.remaining == 0)
        return NULL;
    struct recorded_event *event = description->events.items[info->index];
    event->is_named_by_file = true;
    return description_keep_text(description, body, &event->info.name);
}

/* simpleperf puts the data inside the record, and perf after it. */
static struct pevkit_error *read_tracing_data(struct description *description,
                                              struct stream *stream, struct cursor body)
{
    uint32_t size = cursor_u32(&body);
    if (body.remaining > sizeof(uint32_t))
        return description_add_tracing_data(description, body);
    if (size > SECTION_BYTE_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "its tracepoint formats are over the limit of %s",
                         text_of_bytes(SECTION_BYTE_LIMIT).text);
    AUTO(buffer) struct buffer data = {0};
    TRY(stream_take_payload(stream, size, &data));
    return description_add_tracing_data(description, cursor_over(data.bytes, data.size));
}

static struct pevkit_error *read_simpleperf_ids(struct description *description, struct cursor body)
{
    for (uint64_t left = cursor_u64(&body); left > 0 && body.remaining; left--) {
        uint64_t event_index = cursor_u64(&body);
        TRY(description_add_ids(description, event_index, cursor_split(&body, sizeof(uint64_t))));
    }
    return NULL;
}

/* The end of both kinds of name. */
static struct pevkit_error *read_function(struct description *description, struct cursor body,
                                          const char *module_path, struct stored_name name)
{
    name.offset = cursor_u64(&body);
    name.size = cursor_u64(&body);
    if (body.overrun || name.build_id.size > sizeof name.build_id.bytes)
        return NULL;
    name.module_path = module_path;
    return description_add_name(description, name, body);
}

static struct pevkit_error *read_name(struct description *description, struct cursor body)
{
    struct stored_name name = {0};
    cursor_copy(&body, &name.build_id, sizeof name.build_id);
    const char *path = cursor_string(&body);
    return read_function(description, body, path, name);
}

static struct pevkit_error *read_generated_name(struct description *description, struct cursor body)
{
    struct stored_name name = {.pid = cursor_u32(&body)};
    name.since = cursor_u64(&body);
    return read_function(description, body, NULL, name);
}

static struct pevkit_error *read_notice(struct description *description, struct cursor body)
{
    uint32_t kind = cursor_u32(&body);
    const char *text = cursor_string(&body);
    if (body.overrun || description->stored_notice_count++ >= STORED_NOTICE_LIMIT)
        return NULL;
    return notices_add(&description->notices, MINIMUM(kind, PEVKIT_NOTICE_ADVICE), "%s", text);
}

static void read_origin(struct pevkit_recording_info *info, struct cursor body)
{
    info->start_ns = cursor_u64(&body);
    info->end_ns = cursor_u64(&body);
    info->rank = cursor_u32(&body);
    info->has_rank = cursor_u32(&body) != 0;
    info->series = cursor_u64(&body);
}

static struct pevkit_error *read_note(struct description *description, struct cursor record)
{
    struct note_header note;
    cursor_copy(&record, &note, sizeof note);
    if (memcmp(note.magic, NOTE_MAGIC, sizeof note.magic) != 0)
        return NULL;
    if (note.version != NOTE_VERSION)
        return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED,
                                           "it has version %u of pevkit's format, not %d",
                                           note.version, NOTE_VERSION),
                                 "Use a newer pevkit.");
    switch (note.kind) {
    case NOTE_BEGIN:
        description->is_ours = true;
        return NULL;
    case NOTE_END:
        description->is_complete = true;
        return NULL;
    case NOTE_NAME:
        return read_name(description, record);
    case NOTE_GENERATED_NAME:
        return read_generated_name(description, record);
    case NOTE_NOTICE:
        return read_notice(description, record);
    case NOTE_ORIGIN:
        read_origin(&description->info, record);
        return NULL;
    case NOTE_IDS: {
        uint64_t event_index = cursor_u64(&record);
        return description_add_ids(description, event_index, record);
    }
    default:
        return NULL;
    }
}

struct pevkit_error *tool_record_read(struct description *description, struct stream *stream,
                                      const struct perf_event_header *bytes)
{
    struct cursor record = cursor_over(bytes, bytes->size);
    struct cursor body = cursor_over(bytes + 1, bytes->size - sizeof *bytes);
    switch (bytes->type) {
    case TOOL_ATTR:
        return read_attr(description, body);
    case TOOL_TRACING_DATA:
    case SIMPLEPERF_TRACING_DATA:
        return read_tracing_data(description, stream, body);
    case TOOL_BUILD_ID:
        return feature_read(description, FEATURE_BUILD_ID, record);
    case TOOL_AUXTRACE:
        return stream_take_payload(stream, cursor_u64(&body), NULL);
    case TOOL_EVENT_UPDATE:
        return read_event_update(description, body);
    case TOOL_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return feature_read(description, feature, body);
    }
    case TOOL_FINISHED_INIT:
        return read_note(description, record);
    case SIMPLEPERF_EVENT_ID:
        return read_simpleperf_ids(description, body);
    default:
        return NULL;
    }
}

const char *record_type_name(uint32_t type)
{
    static const char *const kernel_names[] = {NULL,
                                               "MMAP",
                                               "LOST",
                                               "COMM",
                                               "EXIT",
                                               "THROTTLE",
                                               "UNTHROTTLE",
                                               "FORK",
                                               "READ",
                                               "SAMPLE",
                                               "MMAP2",
                                               "AUX",
                                               "ITRACE_START",
                                               "LOST_SAMPLES",
                                               "SWITCH",
                                               "SWITCH_CPU_WIDE",
                                               "NAMESPACES",
                                               "KSYMBOL",
                                               "BPF_EVENT",
                                               "CGROUP",
                                               "TEXT_POKE",
                                               "AUX_OUTPUT_HW_ID",
                                               "CALLCHAIN_DEFERRED"};
    static const char *const tool_names[] = {
        "ATTR",        "EVENT_TYPE",    "TRACING_DATA", "BUILD_ID",       "FINISHED_ROUND",
        "ID_INDEX",    "AUXTRACE_INFO", "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",
        "CPU_MAP",     "STAT_CONFIG",   "STAT",         "STAT_ROUND",     "EVENT_UPDATE",
        "TIME_CONV",   "FEATURE",       "COMPRESSED",   "FINISHED_INIT",  "COMPRESSED2",
        "BPF_METADATA"};
    if (type < COUNT_OF(kernel_names))
        return kernel_names[type];
    uint32_t tool_type = type - RECORD_FIRST_TOOL_TYPE;
    return tool_type < COUNT_OF(tool_names) ? tool_names[tool_type] : NULL;
}
