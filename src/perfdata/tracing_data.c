#include "perfdata/tracing_data.h"

#include "base/text.h"
#include "kernel/tracefs.h"

static const char signature[] = "\027\010Dtracing";

static void append_with_nul(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static void append_sized(struct buffer *out, const void *bytes, size_t size)
{
    buffer_append_u64(out, size);
    buffer_append(out, bytes, size);
}

/* These describe ftrace's own ring, so samples decode just as well when they are empty. */
static void append_ring_description(struct buffer *out, const char *name, const char *path)
{
    AUTO(buffer) struct buffer text = {0};
    if (error_discard(tracefs_read(path, &text)))
        text.size = 0;
    append_with_nul(out, name);
    append_sized(out, text.bytes, text.size);
}

static bool is_described(const struct pevkit_event_info *event)
{
    return event->tracepoint_system && event->tracepoint_format;
}

void tracing_data_write(const struct pevkit_event_info *events, size_t event_count,
                        struct buffer *out)
{
    uint32_t described = 0;
    for (size_t i = 0; i < event_count; i++)
        described += is_described(&events[i]);
    if (described == 0)
        return;

    buffer_append_text(out, signature);
    append_with_nul(out, "0.5");
    uint8_t machine[] = {__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long)};
    buffer_append(out, machine, sizeof machine);
    buffer_append_u32(out, (uint32_t)getpagesize());
    append_ring_description(out, "header_page", "events/header_page");
    append_ring_description(out, "header_event", "events/header_event");
    buffer_append_u32(out, 0); /* ftrace's own events */
    /* A system may be listed more than once, so each event gets an entry of its own. */
    buffer_append_u32(out, described);
    for (const struct pevkit_event_info *event = events; event < events + event_count; event++) {
        if (!is_described(event))
            continue;
        append_with_nul(out, event->tracepoint_system);
        buffer_append_u32(out, 1);
        append_sized(out, event->tracepoint_format, strlen(event->tracepoint_format));
    }
    buffer_append_u32(out, 0); /* kernel symbols */
    buffer_append_u32(out, 0); /* printk formats */
}

static struct pevkit_error *read_system(struct cursor *data, const char *system,
                                        tracepoint_visitor *visit, void *context)
{
    for (uint32_t left = cursor_u32(data); left > 0 && !data->overrun; left--) {
        struct cursor format = cursor_split(data, cursor_u64(data));
        if (!data->overrun)
            TRY(visit(context, system, format));
    }
    return NULL;
}

struct pevkit_error *tracing_data_read(struct cursor data, tracepoint_visitor *visit, void *context)
{
    /* The version follows the signature with no NUL between them. */
    if (!text_starts_with(cursor_string(&data), signature))
        return NULL;
    cursor_take(&data, 2 + sizeof(uint32_t)); /* byte order, size of a long, page size */
    for (int description = 0; description < 2; description++) {
        cursor_string(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    TRY(read_system(&data, "ftrace", visit, context));
    for (uint32_t left = cursor_u32(&data); left > 0 && !data.overrun; left--)
        TRY(read_system(&data, cursor_string(&data), visit, context));
    return NULL;
}
