#include "export/tracepoint.h"

#include "base/cursor.h"
#include "base/text.h"
#include "export/trace_format.h"
#include <inttypes.h>

struct tracepoint {
    struct tep_handle *handle;
    struct tep_event *event;
    bool printable;
    struct trace_seq printed;
    struct buffer padded_sample;
};

struct pevkit_error *tracepoint_create(const struct pevkit_event_info *event,
                                       struct tracepoint **created)
{
    if (!event->tracepoint_format)
        return error_new(PEVKIT_ERROR_FORMAT, "the recording lacks its format");
    TRY(libtraceevent_load());
    AUTO(tracepoint) struct tracepoint *tracepoint = calloc(1, sizeof *tracepoint);
    TRY_ALLOC(tracepoint);
    libtraceevent.tep_set_loglevel(TEP_LOG_NONE);
    libtraceevent.trace_seq_init(&tracepoint->printed);
    TRY_ALLOC(tracepoint->printed.buffer);
    TRY_ALLOC(tracepoint->handle = libtraceevent.tep_alloc());
    libtraceevent.tep_set_long_size(tracepoint->handle, sizeof(long));
    TRY(trace_format_parse(tracepoint->handle, event->tracepoint_format, &tracepoint->event,
                           &tracepoint->printable));
    *created = TAKE(tracepoint);
    return NULL;
}

void tracepoint_destroy(struct tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    libtraceevent.trace_seq_destroy(&tracepoint->printed);
    libtraceevent.tep_free(tracepoint->handle);
    buffer_deinit(&tracepoint->padded_sample);
    free(tracepoint);
}

static struct cursor part_of(const struct pevkit_sample *sample, uint64_t offset, uint64_t size)
{
    struct cursor all = cursor_over(sample->raw, sample->raw_size);
    cursor_take(&all, offset);
    return all.overrun ? all : cursor_split(&all, size);
}

/* It has `overrun` set if the field lies outside the sample. */
static struct cursor field_bytes(const struct tep_format_field *field,
                                 const struct pevkit_sample *sample)
{
    uint64_t offset = (uint32_t)field->offset;
    struct cursor bytes = part_of(sample, offset, (uint32_t)field->size);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return bytes;
    uint32_t place = cursor_u32(&bytes);
    if (bytes.overrun || bytes.remaining)
        return (struct cursor){.overrun = true};
    uint64_t base = field->flags & TEP_FIELD_IS_RELATIVE ? offset + sizeof place : 0;
    return part_of(sample, base + (place & 0xffff), place >> 16);
}

static bool read_number(const struct tep_format_field *field, struct cursor bytes, int64_t *number)
{
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
    if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))
        return false;
    if (bytes.remaining == 1)
        *number = is_signed ? (int64_t)(int8_t)cursor_u8(&bytes) : (int64_t)cursor_u8(&bytes);
    else if (bytes.remaining == 2)
        *number = is_signed ? (int64_t)(int16_t)cursor_u16(&bytes) : (int64_t)cursor_u16(&bytes);
    else if (bytes.remaining == 4)
        *number = is_signed ? (int64_t)(int32_t)cursor_u32(&bytes) : (int64_t)cursor_u32(&bytes);
    else if (bytes.remaining == 8)
        *number = (int64_t)cursor_u64(&bytes);
    else
        return false;
    return true;
}

/* Addresses and other numbers past JSON's range are hexadecimal strings, as are arrays. */
static json_t *field_value(const struct tep_format_field *field, const struct pevkit_sample *sample)
{
    struct cursor bytes = field_bytes(field, sample);
    if (bytes.overrun)
        return json_null();
    AUTO(buffer) struct buffer text = {0};
    int64_t number;
    if (read_number(field, bytes, &number)) {
        if (!(field->flags & TEP_FIELD_IS_POINTER) &&
            (number >= 0 || field->flags & TEP_FIELD_IS_SIGNED))
            return json_integer(number);
        buffer_append_format(&text, "0x%" PRIx64, (uint64_t)number);
    } else if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char")) {
        buffer_append(&text, bytes.position, bytes.remaining);
    } else {
        while (bytes.remaining)
            buffer_append_format(&text, "%02x", cursor_u8(&bytes));
    }
    return text.failed ? NULL : json_text(buffer_text(&text));
}

json_t *tracepoint_json(const struct tracepoint *tracepoint, const struct pevkit_sample *sample)
{
    json_auto_t *fields = json_object();
    for (const struct tep_format_field *field = tracepoint->event->format.fields; field;
         field = field->next)
        if (json_object_set_new(fields, field->name, field_value(field, sample)) != 0)
            return NULL;
    return TAKE(fields);
}

static struct pevkit_error *append_pairs(const struct tracepoint *tracepoint,
                                         const struct pevkit_sample *sample, struct buffer *text)
{
    json_auto_t *fields = tracepoint_json(tracepoint, sample);
    TRY_ALLOC(fields);
    const char *gap = "";
    const char *name;
    json_t *value;
    json_object_foreach(fields, name, value) {
        buffer_append_format(text, "%s%s=", gap, name);
        if (json_is_integer(value))
            buffer_append_format(text, "%lld", json_integer_value(value));
        else
            text_append_escaped(text, json_string_value(value) ?: "?");
        gap = " ";
    }
    return NULL;
}

static bool holds_every_field(const struct tep_event *event, const struct pevkit_sample *sample)
{
    for (const struct tep_format_field *field = event->format.fields; field; field = field->next)
        if (field_bytes(field, sample).overrun)
            return false;
    return sample->raw_size >= sizeof(uint16_t);
}

struct pevkit_error *tracepoint_append_text(struct tracepoint *tracepoint,
                                            const struct pevkit_sample *sample, struct buffer *text)
{
    if (!tracepoint->printable || !holds_every_field(tracepoint->event, sample))
        return append_pairs(tracepoint, sample, text);
    /* The library finds the format by the first field, and needs every string to end. */
    struct buffer *padded = &tracepoint->padded_sample;
    padded->size = 0;
    buffer_append(padded, sample->raw, sample->raw_size);
    buffer_append_zeros(padded, sizeof(uint64_t));
    TRY(buffer_status(padded));
    memset(padded->bytes, 0, sizeof(uint16_t));
    struct tep_record record = {.data = padded->bytes, .size = (int)sample->raw_size};
    libtraceevent.trace_seq_reset(&tracepoint->printed);
    libtraceevent.tep_print_event(tracepoint->handle, &tracepoint->printed, &record, "%s",
                                  TEP_PRINT_INFO);
    libtraceevent.trace_seq_terminate(&tracepoint->printed);
    text_append_escaped(text, tracepoint->printed.buffer);
    return NULL;
}
