#include "record/decoder.h"

#include "base/hash_map.h"
#include "record/layout.h"
#include "record/sample_decoder.h"
#include <sys/mman.h>

/* Every event must keep its id where the first one does, or records could not be told apart. */
struct record_decoder {
    const struct pevkit_event_info *first;
    bool has_several_events;
    bool layouts_differ;
    struct hash_map events_by_id;
};

struct pevkit_error *record_decoder_create(struct record_decoder **decoder)
{
    TRY_ALLOC(*decoder = calloc(1, sizeof **decoder));
    return NULL;
}

void record_decoder_destroy(struct record_decoder *decoder)
{
    if (!decoder)
        return;
    hash_map_deinit(&decoder->events_by_id);
    free(decoder);
}

static bool same_layout(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->sample_type == b->sample_type && a->read_format == b->read_format &&
           a->branch_sample_type == b->branch_sample_type &&
           a->sample_regs_user == b->sample_regs_user && a->sample_regs_intr == b->sample_regs_intr;
}

struct pevkit_error *record_decoder_add_event(struct record_decoder *decoder,
                                              const struct pevkit_event_info *event)
{
    if (!decoder->first)
        decoder->first = event;
    decoder->has_several_events |= event != decoder->first;
    decoder->layouts_differ |= !same_layout(event->attr, decoder->first->attr);
    for (size_t i = 0; i < event->id_count; i++)
        TRY(record_decoder_add_id(decoder, event, event->ids[i]));
    return NULL;
}

struct pevkit_error *record_decoder_add_id(struct record_decoder *decoder,
                                           const struct pevkit_event_info *event, uint64_t id)
{
    return hash_map_put_pointer(&decoder->events_by_id, id, (void *)event);
}

const struct pevkit_event_info *record_decoder_find_event(const struct record_decoder *decoder,
                                                          uint64_t id)
{
    return hash_map_find_pointer(&decoder->events_by_id, id);
}

static struct cursor body_of(const struct perf_event_header *bytes)
{
    struct cursor body = cursor_over(bytes, bytes->size);
    cursor_take(&body, sizeof *bytes);
    return body;
}

static uint64_t word_from_start(const struct perf_event_header *bytes, size_t words_before)
{
    struct cursor body = body_of(bytes);
    cursor_take_array(&body, words_before, sizeof(uint64_t));
    return cursor_u64(&body);
}

static uint64_t word_from_end(const struct perf_event_header *bytes, size_t words_after)
{
    struct cursor body = body_of(bytes);
    cursor_take(&body, body.remaining - (words_after + 1) * sizeof(uint64_t));
    return cursor_u64(&body);
}

static uint64_t find_id(const struct perf_event_attr *attr, const struct perf_event_header *bytes)
{
    bool is_sample = bytes->type == PERF_RECORD_SAMPLE;
    uint64_t fields = is_sample ? attr->sample_type : trailer_fields(attr);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? word_from_start(bytes, 0) : word_from_end(bytes, 0);
    if (!(fields & PERF_SAMPLE_ID))
        return 0;
    if (!is_sample)
        return word_from_end(bytes, count_bits(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
    uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    return word_from_start(bytes, count_bits(fields & before_id));
}

static const struct pevkit_event_info *find_event(const struct record_decoder *decoder,
                                                  const struct perf_event_header *bytes)
{
    if (!decoder->has_several_events)
        return decoder->first;
    return record_decoder_find_event(decoder, find_id(decoder->first->attr, bytes));
}

uint64_t record_time(const struct record_decoder *decoder, const struct perf_event_header *bytes)
{
    if (!decoder->first || bytes->type >= RECORD_FIRST_TOOL_TYPE)
        return 0;
    const struct pevkit_event_info *event =
        decoder->layouts_differ ? find_event(decoder, bytes) : NULL;
    const struct perf_event_attr *attr = (event ? event : decoder->first)->attr;
    bool is_sample = bytes->type == PERF_RECORD_SAMPLE;
    uint64_t fields = is_sample ? attr->sample_type : trailer_fields(attr);
    if (!(fields & PERF_SAMPLE_TIME))
        return 0;
    uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t after = ~(uint64_t)(PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
    uint64_t time = is_sample ? word_from_start(bytes, count_bits(fields & before))
                              : word_from_end(bytes, count_bits(fields & after));
    /* perf marks some records of its own making with this time. */
    return time == UINT64_MAX ? 0 : time;
}

static void decode_task_ids(struct cursor *body, struct pevkit_record *record)
{
    record->pid = cursor_u32(body);
    record->tid = cursor_u32(body);
}

static void decode_mapping(struct cursor *body, struct pevkit_record *record)
{
    struct pevkit_mapping *mapping = &record->mapping;
    decode_task_ids(body, record);
    mapping->start = cursor_u64(body);
    mapping->length = cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP) {
        mapping->protection =
            record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
        mapping->path = cursor_string(body);
        return;
    }
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(body);
        mapping->build_id.size = size <= sizeof mapping->build_id.bytes ? size : 0;
        cursor_take(body, 3);
        struct cursor id = cursor_split(body, sizeof mapping->build_id.bytes);
        cursor_copy(&id, mapping->build_id.bytes, mapping->build_id.size);
    } else {
        mapping->device_major = cursor_u32(body);
        mapping->device_minor = cursor_u32(body);
        mapping->inode = cursor_u64(body);
        mapping->inode_generation = cursor_u64(body);
    }
    mapping->protection = cursor_u32(body);
    mapping->flags = cursor_u32(body);
    mapping->path = cursor_string(body);
}

static void decode_task(struct cursor *body, struct pevkit_record *record)
{
    record->pid = cursor_u32(body);
    record->task.parent_pid = cursor_u32(body);
    record->tid = cursor_u32(body);
    record->task.parent_tid = cursor_u32(body);
    record->time = cursor_u64(body);
}

static void decode_switch(struct cursor *body, struct pevkit_record *record)
{
    bool cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    record->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->context_switch.preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    record->context_switch.other_pid = cpu_wide ? cursor_u32(body) : PEVKIT_UNKNOWN_ID;
    record->context_switch.other_tid = cpu_wide ? cursor_u32(body) : PEVKIT_UNKNOWN_ID;
}

static void decode_kernel_symbol(struct cursor *body, struct pevkit_record *record)
{
    record->kernel_symbol.address = cursor_u64(body);
    record->kernel_symbol.length = cursor_u32(body);
    cursor_u16(body); /* the kind of symbol */
    record->kernel_symbol.removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    record->kernel_symbol.name = cursor_string(body);
}

static void decode_deferred(struct cursor *body, struct pevkit_record *record)
{
    record->deferred.cookie = cursor_u64(body);
    record->deferred.callchain_length = cursor_u64(body);
    record->deferred.callchain =
        cursor_take_array(body, record->deferred.callchain_length, sizeof(uint64_t));
}

static void decode_body(struct cursor *body, struct pevkit_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mapping(body, record);
        break;
    case PERF_RECORD_COMM:
        decode_task_ids(body, record);
        record->comm.name = cursor_string(body);
        record->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(body, record);
        break;
    case PERF_RECORD_LOST:
        record->id = cursor_u64(body);
        record->lost.count = cursor_u64(body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost.count = cursor_u64(body);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        record->time = cursor_u64(body);
        record->id = cursor_u64(body);
        record->stream_id = cursor_u64(body);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        decode_switch(body, record);
        break;
    case PERF_RECORD_READ:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_NAMESPACES:
        decode_task_ids(body, record);
        break;
    case PERF_RECORD_KSYMBOL:
        decode_kernel_symbol(body, record);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        decode_deferred(body, record);
        break;
    default:
        break;
    }
}

/* The trailer's task is the one that was running, so a task that the body names comes first. */
static void decode_trailer(const struct perf_event_attr *attr, struct cursor rest,
                           struct pevkit_record *record)
{
    uint64_t fields = trailer_fields(attr);
    size_t size = trailer_size(attr);
    if (rest.remaining < size)
        return;
    cursor_take(&rest, rest.remaining - size);
    if (fields & PERF_SAMPLE_TID) {
        struct cursor task = cursor_split(&rest, sizeof(uint64_t));
        if (record->pid == PEVKIT_UNKNOWN_ID && record->tid == PEVKIT_UNKNOWN_ID)
            decode_task_ids(&task, record);
    }
    if (fields & PERF_SAMPLE_TIME) {
        uint64_t time = cursor_u64(&rest);
        record->time = time == UINT64_MAX ? 0 : time;
    }
    if (fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(&rest);
    if (fields & PERF_SAMPLE_STREAM_ID)
        record->stream_id = cursor_u64(&rest);
    if (fields & PERF_SAMPLE_CPU) {
        record->cpu = cursor_u32(&rest);
        cursor_u32(&rest);
    }
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(&rest);
}

struct pevkit_error *record_decode(const struct record_decoder *decoder,
                                   const struct perf_event_header *bytes,
                                   struct pevkit_record *record)
{
    /* Copying this is quicker than the string instruction that clearing compiles to. */
    static const struct pevkit_record blank = {
        .pid = PEVKIT_UNKNOWN_ID, .tid = PEVKIT_UNKNOWN_ID, .cpu = PEVKIT_UNKNOWN_ID};
    memcpy(record, &blank, sizeof blank);
    record->type = bytes->type;
    record->misc = bytes->misc;
    record->bytes = bytes;
    if (bytes->type >= RECORD_FIRST_TOOL_TYPE)
        return NULL;
    if (!decoder->first)
        return error_new(PEVKIT_ERROR_FORMAT, "a record comes before any event is described");

    record->event = find_event(decoder, bytes);
    const struct perf_event_attr *attr = (record->event ? record->event : decoder->first)->attr;
    struct cursor body = body_of(bytes);
    if (bytes->type != PERF_RECORD_SAMPLE) {
        decode_body(&body, record);
        decode_trailer(attr, body, record);
    } else if (record->event || !decoder->layouts_differ) {
        TRY(sample_decode(attr, &body, record));
    } else {
        return error_new(PEVKIT_ERROR_FORMAT, "a sample belongs to no known event");
    }
    if (body.overrun)
        return error_new(PEVKIT_ERROR_FORMAT, "a record of type %u does not fit its %u bytes",
                         bytes->type, bytes->size);
    return NULL;
}
