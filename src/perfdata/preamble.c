#include "perfdata/preamble.h"

#include "kernel/identity.h"
#include "perfdata/tracing_data.h"
#include <sys/utsname.h>

enum {
    /* perf 6.1 refuses a larger attr than its own. */
    WRITTEN_ATTR_SIZE = PERF_ATTR_SIZE_VER7,
    IDS_PER_RECORD = 8000,
    COMMAND_LINE_LIMIT = 32 << 10,
    COMPRESSION_ZSTD = 1,
};

static const enum feature written_features[] = {
    FEATURE_TRACING_DATA, FEATURE_BUILD_ID,    FEATURE_HOSTNAME,  FEATURE_KERNEL_RELEASE,
    FEATURE_VERSION,      FEATURE_MACHINE,     FEATURE_CPU_COUNT, FEATURE_COMMAND_LINE,
    FEATURE_EVENT_NAMES,  FEATURE_COMPRESSION,
};

static void pad_from(struct buffer *out, size_t start)
{
    buffer_append_zeros(out, (start - out->size) % 8);
}

static void overwrite(struct buffer *out, size_t offset, const void *bytes, size_t size)
{
    if (!out->failed)
        memcpy(out->bytes + offset, bytes, size);
}

size_t record_begin(struct buffer *out, uint32_t type)
{
    size_t start = out->size;
    buffer_append(out, &(struct perf_event_header){.type = type}, sizeof(struct perf_event_header));
    return start;
}

size_t note_begin(struct buffer *out, enum note_kind kind)
{
    size_t start = out->size;
    struct note_header note = {{.type = TOOL_FINISHED_INIT}, NOTE_MAGIC, NOTE_VERSION, kind};
    buffer_append(out, &note, sizeof note);
    return start;
}

void record_end(struct buffer *out, size_t start)
{
    pad_from(out, start);
    uint16_t size = (uint16_t)(out->size - start);
    if (size == out->size - start)
        overwrite(out, start + offsetof(struct perf_event_header, size), &size, sizeof size);
    else
        out->size = start;
}

static void append_string(struct buffer *out, const char *text)
{
    size_t length = strlen(text);
    size_t padded = ALIGN_UP(length + 1, 4);
    buffer_append_u32(out, (uint32_t)padded);
    buffer_append(out, text, length);
    buffer_append_zeros(out, padded - length);
}

static void append_attr(struct buffer *out, const struct pevkit_event_info *event)
{
    struct perf_event_attr attr = *event->attr;
    attr.size = WRITTEN_ATTR_SIZE;
    buffer_append(out, &attr, WRITTEN_ATTR_SIZE);
}

static void append_kernel_build_id(struct buffer *out)
{
    static const char path[] = "[kernel.kallsyms]";
    struct pevkit_build_id id = kernel_build_id();
    if (id.size == 0)
        return;
    struct build_id_entry entry = {
        .header = {.type = TOOL_BUILD_ID, .misc = PERF_RECORD_MISC_KERNEL | BUILD_ID_HAS_SIZE},
        .pid = -1,
        .size = id.size};
    memcpy(entry.bytes, id.bytes, id.size);
    size_t start = out->size;
    buffer_append(out, &entry, sizeof entry);
    buffer_append(out, path, sizeof path);
    record_end(out, start);
}

static void append_command_line(struct buffer *out, char *const *words)
{
    uint32_t count = 0;
    for (size_t size = 0; words && words[count]; count++) {
        size += strlen(words[count]) + 8;
        if (size > COMMAND_LINE_LIMIT)
            break;
    }
    if (count == 0)
        return;
    bool cut = words[count] != NULL;
    buffer_append_u32(out, count + cut);
    for (uint32_t i = 0; i < count; i++)
        append_string(out, words[i]);
    if (cut)
        append_string(out, "...");
}

/* Readers match these to the attrs by position, so the ids need not be repeated. */
static void append_event_names(struct buffer *out, const struct perfdata_header *header)
{
    buffer_append_u32(out, (uint32_t)header->event_count);
    buffer_append_u32(out, WRITTEN_ATTR_SIZE);
    for (size_t i = 0; i < header->event_count; i++) {
        append_attr(out, &header->events[i]);
        buffer_append_u32(out, 0);
        append_string(out, header->events[i].name);
    }
}

/* Appends nothing if the recording has no use for the feature. */
static void append_feature(struct buffer *out, enum feature feature,
                           const struct perfdata_header *header, const struct utsname *host)
{
    switch (feature) {
    case FEATURE_TRACING_DATA:
        tracing_data_write(header->events, header->event_count, out);
        break;
    case FEATURE_BUILD_ID:
        append_kernel_build_id(out);
        break;
    case FEATURE_HOSTNAME:
        append_string(out, host->nodename);
        break;
    case FEATURE_KERNEL_RELEASE:
        append_string(out, host->release);
        break;
    case FEATURE_VERSION:
        append_string(out, "pevkit " PEVKIT_VERSION);
        break;
    case FEATURE_MACHINE:
        append_string(out, host->machine);
        break;
    case FEATURE_CPU_COUNT:
        buffer_append_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        buffer_append_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case FEATURE_COMMAND_LINE:
        append_command_line(out, header->command_line);
        break;
    case FEATURE_EVENT_NAMES:
        append_event_names(out, header);
        break;
    case FEATURE_COMPRESSION: {
        /* Version, method, level, ratio, and the most that a record unpacks to. */
        uint32_t words[] = {0, COMPRESSION_ZSTD, COMPRESSION_LEVEL, 1,
                            ALIGN_UP(COMPRESSED_SLICE_SIZE, 64 << 10)};
        buffer_append(out, words, sizeof words);
        break;
    }
    default:
        break;
    }
}

void preamble_for_file(const struct perfdata_header *header, struct buffer *out,
                       struct buffer *feature_table)
{
    struct file_header file = {.start = {FILE_MAGIC, sizeof file},
                               .attr_entry_size = WRITTEN_ATTR_SIZE + sizeof(struct file_section)};
    buffer_append_zeros(out, sizeof file);
    for (size_t i = 0; i < header->event_count; i++)
        buffer_append(out, header->events[i].ids, header->events[i].id_count * sizeof(uint64_t));

    file.attrs = (struct file_section){out->size, header->event_count * file.attr_entry_size};
    struct file_section ids = {.offset = sizeof file};
    for (size_t i = 0; i < header->event_count; i++) {
        ids = (struct file_section){ids.offset + ids.size,
                                    header->events[i].id_count * sizeof(uint64_t)};
        append_attr(out, &header->events[i]);
        buffer_append(out, &ids, sizeof ids);
    }

    struct utsname host = {0};
    uname(&host);
    size_t table = record_begin(feature_table, TOOL_FINISHED_INIT);
    for (size_t i = 0; i < COUNT_OF(written_features); i++) {
        struct file_section body = {.offset = out->size};
        append_feature(out, written_features[i], header, &host);
        body.size = out->size - body.offset;
        if (body.size == 0)
            continue;
        file.features[0] |= UINT64_C(1) << written_features[i];
        buffer_append(feature_table, &body, sizeof body);
    }
    record_end(feature_table, table);
    pad_from(out, 0);
    /* Our last record runs past the data's end, which perf accepts only beyond the first page. */
    buffer_append_zeros(out, (size_t)getpagesize() - MINIMUM(out->size, (size_t)getpagesize()));
    file.data.offset = out->size;
    overwrite(out, 0, &file, sizeof file);
}

/* Ids that do not fit in the attr's own record follow in notes. */
static void append_attr_records(struct buffer *out, const struct pevkit_event_info *event,
                                size_t index)
{
    size_t done = 0;
    do {
        size_t start = done ? note_begin(out, NOTE_IDS) : record_begin(out, TOOL_ATTR);
        if (done)
            buffer_append_u64(out, index);
        else
            append_attr(out, event);
        for (size_t end = MINIMUM(done + IDS_PER_RECORD, event->id_count); done < end; done++)
            buffer_append_u64(out, event->ids[done]);
        record_end(out, start);
    } while (done < event->id_count);
}

/* The data follows its record, since it may be over 64 KB. */
static void append_tracing_record(struct buffer *out, const struct buffer *data)
{
    size_t start = record_begin(out, TOOL_TRACING_DATA);
    buffer_append_u32(out, (uint32_t)ALIGN_UP(data->size, 8));
    record_end(out, start);
    buffer_append(out, data->bytes, data->size);
    pad_from(out, start);
}

void preamble_for_pipe(const struct perfdata_header *header, struct buffer *out)
{
    struct file_start start = {FILE_MAGIC, sizeof start};
    buffer_append(out, &start, sizeof start);
    for (size_t i = 0; i < header->event_count; i++)
        append_attr_records(out, &header->events[i], i);

    struct utsname host = {0};
    uname(&host);
    for (size_t i = 0; i < COUNT_OF(written_features); i++) {
        AUTO(buffer) struct buffer body = {0};
        append_feature(&body, written_features[i], header, &host);
        out->failed |= body.failed;
        if (body.size == 0)
            continue;
        if (written_features[i] == FEATURE_TRACING_DATA) {
            append_tracing_record(out, &body);
        } else if (written_features[i] == FEATURE_BUILD_ID) {
            buffer_append(out, body.bytes, body.size);
        } else {
            size_t record = record_begin(out, TOOL_FEATURE);
            buffer_append_u64(out, written_features[i]);
            buffer_append(out, body.bytes, body.size);
            record_end(out, record);
        }
    }
}
