#include "perfdata/feature_reader.h"

#include "base/text.h"
#include "perfdata/input_limits.h"
#include "perfdata/simpleperf_names.h"

static struct cursor take_string(struct cursor *body)
{
    struct cursor text = cursor_split(body, cursor_u32(body));
    if (text.remaining)
        text.remaining = strnlen((const char *)text.position, text.remaining);
    return text;
}

static struct pevkit_error *read_string(struct description *description, struct cursor body,
                                        const char **kept)
{
    struct cursor text = take_string(&body);
    return text.remaining ? description_keep_text(description, text, kept) : NULL;
}

static struct pevkit_error *keep_buffer(struct description *description, const struct buffer *text,
                                        const char **kept)
{
    TRY(buffer_status(text));
    return description_keep_text(description, cursor_over(text->bytes, text->size), kept);
}

static struct pevkit_error *read_hostname(struct description *description, struct cursor body)
{
    return read_string(description, body, &description->info.hostname);
}

static struct pevkit_error *read_kernel_release(struct description *description, struct cursor body)
{
    return read_string(description, body, &description->info.kernel_release);
}

static struct pevkit_error *read_version(struct description *description, struct cursor body)
{
    const char *version = "";
    TRY(read_string(description, body, &version));
    AUTO(buffer) struct buffer text = {0};
    if (!text_starts_with(version, "pevkit "))
        buffer_append_text(&text, version[0] ? "perf " : "perf");
    buffer_append_text(&text, version);
    return keep_buffer(description, &text, &description->info.recorder);
}

static struct pevkit_error *read_simpleperf_meta(struct description *description,
                                                 struct cursor body)
{
    AUTO(buffer) struct buffer text = {0};
    buffer_append_text(&text, "simpleperf");
    while (body.remaining) {
        const char *key = cursor_string(&body);
        const char *value = cursor_string(&body);
        if (text_equal(key, "simpleperf_version"))
            buffer_append_format(&text, " %s", value);
    }
    return keep_buffer(description, &text, &description->info.recorder);
}

static struct pevkit_error *read_machine(struct description *description, struct cursor body)
{
    struct pevkit_recording_info *info = &description->info;
    TRY(read_string(description, body, &info->machine));
    const char *machine = info->machine ? info->machine : "";
    if (text_equal(machine, "x86_64"))
        info->architecture = PEVKIT_ARCHITECTURE_X86_64;
    else if (text_equal(machine, "aarch64") || text_equal(machine, "arm64"))
        info->architecture = PEVKIT_ARCHITECTURE_ARM64;
    return NULL;
}

static struct pevkit_error *read_cpu_count(struct description *description, struct cursor body)
{
    cursor_u32(&body); /* those that exist; the online ones follow */
    description->info.cpu_count = cursor_u32(&body);
    return NULL;
}

static struct pevkit_error *read_command_line(struct description *description, struct cursor body)
{
    enum {
        MOST_WORDS = 4096
    };
    AUTO(buffer) struct buffer text = {0};
    size_t count = cursor_u32(&body);
    TRY(description_allocate(description, (MINIMUM(count, MOST_WORDS) + 1) * sizeof(char *),
                             (void *)&description->command_words));
    for (size_t i = 0; i < count && body.remaining; i++) {
        struct cursor word = take_string(&body);
        if (i < MOST_WORDS)
            TRY(description_keep_text(description, word, &description->command_words[i]));
        if (text.size)
            buffer_append_text(&text, " ");
        buffer_append(&text, word.position, word.remaining);
    }
    return text.size ? keep_buffer(description, &text, &description->info.command_line) : NULL;
}

static struct pevkit_error *read_event_names(struct description *description, struct cursor body)
{
    uint32_t count = cursor_u32(&body);
    uint32_t attr_size = cursor_u32(&body);
    description->event_names.count = 0;
    for (uint32_t i = 0; i < MINIMUM(count, EVENT_LIMIT); i++) {
        cursor_take(&body, attr_size);
        uint32_t id_count = cursor_u32(&body);
        struct cursor text = take_string(&body);
        if (body.overrun)
            break;
        const char *name;
        TRY(description_keep_text(description, text, &name));
        TRY(vector_push(&description->event_names, name));
        cursor_take_array(&body, id_count, sizeof(uint64_t));
    }
    return NULL;
}

/* Before it stored the size, perf padded the shorter kinds of id with zeros. */
static uint8_t build_id_size(const struct build_id_entry *entry)
{
    static const uint8_t zeros[sizeof entry->bytes];
    static const uint8_t shorter_sizes[] = {0, 8, 16};
    if (entry->header.misc & BUILD_ID_HAS_SIZE)
        return entry->size <= sizeof entry->bytes ? entry->size : 0;
    for (size_t i = 0; i < COUNT_OF(shorter_sizes); i++)
        if (memcmp(entry->bytes + shorter_sizes[i], zeros, sizeof zeros - shorter_sizes[i]) == 0)
            return shorter_sizes[i];
    return sizeof entry->bytes;
}

static struct pevkit_error *read_build_ids(struct description *description, struct cursor body)
{
    while (body.remaining) {
        struct build_id_entry entry;
        cursor_copy(&body, &entry, sizeof entry);
        struct cursor path = cursor_split(&body, entry.header.size - sizeof entry);
        unsigned mode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        uint8_t size = build_id_size(&entry);
        if (body.overrun || size == 0 || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
            mode == PERF_RECORD_MISC_GUEST_USER)
            continue;
        struct recorded_build_id *kept;
        TRY(description_allocate(description, sizeof *kept, (void *)&kept));
        TRY(description_keep_text(description, path, &kept->path));
        kept->build_id.size = size;
        memcpy(kept->build_id.bytes, entry.bytes, size);
        TRY(vector_push(&description->build_ids, kept));
    }
    return NULL;
}

static struct pevkit_error *(*const readers[])(struct description *, struct cursor) = {
    [FEATURE_TRACING_DATA] = description_add_tracing_data,
    [FEATURE_BUILD_ID] = read_build_ids,
    [FEATURE_HOSTNAME] = read_hostname,
    [FEATURE_KERNEL_RELEASE] = read_kernel_release,
    [FEATURE_VERSION] = read_version,
    [FEATURE_MACHINE] = read_machine,
    [FEATURE_CPU_COUNT] = read_cpu_count,
    [FEATURE_COMMAND_LINE] = read_command_line,
    [FEATURE_EVENT_NAMES] = read_event_names,
    [FEATURE_SIMPLEPERF_FILES] = simpleperf_read_files,
    [FEATURE_SIMPLEPERF_META] = read_simpleperf_meta,
    [FEATURE_SIMPLEPERF_FILE_MESSAGES] = simpleperf_read_file_messages,
};

bool feature_is_used(uint64_t feature)
{
    return feature < COUNT_OF(readers) && readers[feature];
}

struct pevkit_error *feature_read(struct description *description, uint64_t feature,
                                  struct cursor body)
{
    return feature_is_used(feature) ? readers[feature](description, body) : NULL;
}
