/* A sample in the columns of `perf script`, and as JSON. */
#include "base/clock.h"
#include "base/text.h"
#include "export/script.h"
#include <inttypes.h>

enum {
    ADDRESS_WIDTH = 16,
    NAME_WIDTH = 16
};

/* printf would take most of a script's time. */
static void append_hex(struct buffer *text, uint64_t value, size_t width)
{
    char digits[ADDRESS_WIDTH];
    memset(digits, ' ', sizeof digits);
    size_t length = 0;
    do
        digits[sizeof digits - ++length] = "0123456789abcdef"[value & 15];
    while (value >>= 4);
    length = MAXIMUM(length, width);
    buffer_append(text, digits + sizeof digits - length, length);
}

static void append_right_aligned(struct buffer *text, const char *name, size_t width)
{
    size_t length = strlen(name);
    if (length < width)
        buffer_append_format(text, "%*s", (int)(width - length), "");
    text_append_escaped(text, name);
}

static void append_thread(const struct script_sample *sample, struct buffer *text)
{
    const struct pevkit_record *record = sample->record;
    if (sample->fields & FIELD_COMM) {
        size_t start = text->size;
        append_right_aligned(text, sample->thread_name, sample->has_stack ? 0 : NAME_WIDTH);
        /* Collapsers would take the line for a frame or a comment, and its stack for another's. */
        if (sample->has_stack && text->size > start && strchr(" #", text->bytes[start]))
            text->bytes[start] = '_';
        buffer_append_text(text, " ");
    }
    if (sample->fields & FIELD_PID && sample->fields & FIELD_TID)
        buffer_append_format(text, "%5d/%-5d ", (int)record->pid, (int)record->tid);
    else if (sample->fields & (FIELD_PID | FIELD_TID))
        buffer_append_format(text, "%5d ",
                             (int)(sample->fields & FIELD_PID ? record->pid : record->tid));
    if (sample->fields & FIELD_CPU)
        buffer_append_format(text, "[%03d] ", (int)record->cpu);
}

static struct pevkit_error *append_event(const struct script_sample *sample,
                                         const struct script_layout *layout, struct buffer *text)
{
    const struct pevkit_record *record = sample->record;
    if (sample->fields & FIELD_TIME)
        buffer_append_format(text, "%5" PRIu64 ".%0*" PRIu64 ": ", record->time / NS_PER_SECOND,
                             layout->nanoseconds ? 9 : 6,
                             record->time % NS_PER_SECOND / (layout->nanoseconds ? 1 : NS_PER_US));
    if (sample->fields & FIELD_PERIOD)
        buffer_append_format(text, "%10" PRIu64 " ", record->sample.period);
    if (sample->fields & FIELD_EVENT) {
        append_right_aligned(text, record->event->name, (size_t)layout->event_width);
        buffer_append_text(text, ": ");
    }
    if (sample->tracepoint)
        TRY(tracepoint_append_text(sample->tracepoint, &record->sample, text));
    if (sample->fields & FIELD_ADDR)
        append_hex(text, record->sample.address, ADDRESS_WIDTH);
    return NULL;
}

static void append_frame(const struct script_frame *frame, unsigned fields, struct buffer *text)
{
    append_hex(text, frame->address, ADDRESS_WIDTH);
    if (fields & FIELD_SYM) {
        buffer_append_text(text, " ");
        text_append_escaped(text, frame->function ?: UNKNOWN_NAME);
    }
    if (fields & FIELD_SYM && fields & FIELD_SYMOFF && frame->has_offset) {
        buffer_append_text(text, "+0x");
        append_hex(text, frame->function_offset, 0);
    }
    if (fields & FIELD_DSO && !frame->inlined) {
        buffer_append_text(text, " (");
        text_append_escaped(text, frame->module ?: UNKNOWN_NAME);
        buffer_append_text(text, ")");
    }
    if (fields & FIELD_SRCLINE && frame->file) {
        buffer_append_text(text, "\n  ");
        text_append_escaped(text, module_short_name(frame->file));
        buffer_append_format(text, ":%u", frame->line);
    }
    if (frame->inlined)
        buffer_append_text(text, " (inlined)");
}

static void append_stack(const struct script_sample *sample, struct buffer *text)
{
    buffer_append_text(text, "\n");
    for (size_t i = 0; i < sample->frame_count + sample->cut; i++) {
        static const struct script_frame cut = {.function = CUT_FRAME_NAME};
        bool is_cut = i == sample->frame_count;
        buffer_append_text(text, "\t");
        append_frame(is_cut ? &cut : &sample->frames[i], sample->fields | (is_cut ? FIELD_SYM : 0),
                     text);
        buffer_append_text(text, "\n");
    }
}

static void append_branches(const struct pevkit_sample *sample, struct buffer *text)
{
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch_entry *branch = &sample->branches[i];
        const char *prediction = branch->mispred ? "M" : branch->predicted ? "P" : "-";
        buffer_append_format(text, " 0x%" PRIx64 "/0x%" PRIx64 "/%s/%c/%c/%u/ ",
                             (uint64_t)branch->from, (uint64_t)branch->to, prediction,
                             branch->in_tx ? 'X' : '-', branch->abort ? 'A' : '-',
                             (unsigned)branch->cycles);
    }
}

struct pevkit_error *script_append_text(const struct script_sample *sample,
                                        const struct script_layout *layout, struct buffer *text)
{
    append_thread(sample, text);
    TRY(append_event(sample, layout, text));
    if (sample->has_stack) {
        append_stack(sample, text);
    } else if (sample->frame_count) {
        struct script_frame host = sample->frames[sample->frame_count - 1];
        host.file = sample->frames[0].file;
        host.line = sample->frames[0].line;
        buffer_append_text(text, " ");
        append_frame(&host, sample->fields, text);
    }
    if (sample->fields & FIELD_BRSTACK)
        append_branches(&sample->record->sample, text);
    buffer_append_text(text, "\n");
    return buffer_status(text);
}

struct json_builder {
    json_t *object;
    unsigned fields;
    bool failed;
};

/* The value is made only if the field is wanted. */
#define PUT(builder, field, key, value)                                                            \
    ((builder)->failed |=                                                                          \
     ((builder)->fields & (field)) && json_object_set_new((builder)->object, (key), (value)) != 0)

static json_t *finish(struct json_builder *builder)
{
    if (builder->failed)
        json_decref(TAKE(builder->object));
    return builder->object;
}

static json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static json_t *json_frame_after_address(const struct script_frame *frame, unsigned fields)
{
    struct json_builder builder = {json_object(), fields, false};
    PUT(&builder, FIELD_SYM, "function", json_text(frame->function));
    PUT(&builder, frame->has_offset ? FIELD_SYMOFF : 0, "offset",
        json_count(frame->function_offset));
    PUT(&builder, FIELD_DSO, "module", json_text(frame->module));
    PUT(&builder, FIELD_SRCLINE, "file", json_text(frame->file));
    PUT(&builder, FIELD_SRCLINE, "line", frame->file ? json_integer(frame->line) : json_null());
    PUT(&builder, FIELD_IP, "inlined", json_boolean(frame->inlined));
    PUT(&builder, FIELD_IP, "kernel", json_boolean(frame->in_kernel));
    return finish(&builder);
}

void json_frames_deinit(struct json_frames *frames)
{
    hash_map_for_each(entry, &frames->texts)
        free(entry->pointer);
    hash_map_deinit(&frames->texts);
}

static struct pevkit_error *append_json_frame(const struct script_frame *frame, unsigned fields,
                                              struct json_frames *known, struct buffer *text)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(&known->texts, (uint64_t)fields << 33 | frame->identity, &entry));
    if (!entry->pointer) {
        json_auto_t *members = json_frame_after_address(frame, fields);
        TRY_ALLOC(entry->pointer = json_serialize(members, JSON_COMPACT | JSON_EMBED));
    }
    buffer_append_text(text, "{\"address\":\"0x");
    append_hex(text, frame->address, 0);
    buffer_append_text(text, "\",");
    buffer_append_text(text, entry->pointer);
    buffer_append_text(text, "}");
    return NULL;
}

static json_t *json_branches(const struct pevkit_sample *sample)
{
    json_auto_t *branches = json_array();
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch_entry *branch = &sample->branches[i];
        json_t *item = json_pack("{so so sb si}", "from", json_address(branch->from), "to",
                                 json_address(branch->to), "mispredicted", (int)branch->mispred,
                                 "cycles", (int)branch->cycles);
        if (json_array_append_new(branches, item) != 0)
            return NULL;
    }
    return TAKE(branches);
}

static json_t *json_before_frames(const struct script_sample *sample)
{
    const struct pevkit_record *record = sample->record;
    struct json_builder builder = {json_object(), sample->fields, false};
    PUT(&builder, FIELD_COMM, "comm", json_text(sample->thread_name));
    PUT(&builder, FIELD_PID, "pid", json_integer((int32_t)record->pid));
    PUT(&builder, FIELD_TID, "tid", json_integer((int32_t)record->tid));
    PUT(&builder, FIELD_CPU, "cpu", json_integer((int32_t)record->cpu));
    PUT(&builder, FIELD_TIME, "time_ns", json_count(record->time));
    PUT(&builder, FIELD_PERIOD, "period", json_count(record->sample.period));
    PUT(&builder, FIELD_EVENT, "event", json_text(record->event->name));
    PUT(&builder, FIELD_ADDR, "addr", json_address(record->sample.address));
    if (sample->tracepoint)
        PUT(&builder, FIELD_TRACE, "fields", tracepoint_json(sample->tracepoint, &record->sample));
    PUT(&builder, FIELD_BRSTACK, "branches", json_branches(&record->sample));
    return finish(&builder);
}

struct pevkit_error *script_append_json(const struct script_sample *sample,
                                        struct json_frames *known, struct buffer *text)
{
    json_auto_t *members = json_before_frames(sample);
    AUTO_FREE char *opening = json_serialize(members, JSON_COMPACT | JSON_EMBED);
    TRY_ALLOC(opening);
    buffer_append_text(text, "{");
    buffer_append_text(text, opening);
    if (sample->fields & FIELD_IP) {
        buffer_append_text(text, *opening ? ",\"frames\":[" : "\"frames\":[");
        for (size_t i = 0; i < sample->frame_count; i++) {
            buffer_append_text(text, i ? "," : "");
            TRY(append_json_frame(&sample->frames[i], sample->fields, known, text));
        }
        buffer_append_text(text, "]");
        if (sample->has_stack)
            buffer_append_text(text, sample->cut ? ",\"cut\":true" : ",\"cut\":false");
    }
    buffer_append_text(text, "}");
    return buffer_status(text);
}
