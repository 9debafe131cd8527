#include "record/encoder.h"

#include "record/layout.h"

static inline void append_word_if(struct buffer *out, uint64_t present, uint64_t word)
{
    if (present)
        buffer_append_u64(out, word);
}

static inline void append_pair(struct buffer *out, uint32_t first, uint32_t second)
{
    uint32_t pair[] = {first, second};
    buffer_append(out, pair, sizeof pair);
}

static void append_words(struct buffer *out, const uint64_t *words, size_t count)
{
    if (words)
        buffer_append(out, words, count * sizeof *words);
    else
        buffer_append_zeros(out, count * sizeof *words);
}

static void append_padded(struct buffer *out, const void *bytes, size_t size)
{
    buffer_append(out, bytes, size);
    buffer_append_zeros(out, ALIGN_UP(size, 8) - size);
}

static void append_string(struct buffer *out, const char *text)
{
    append_padded(out, text, strlen(text) + 1);
}

static void encode_raw(const struct pevkit_sample *sample, struct buffer *out)
{
    size_t padded = ALIGN_UP(sample->raw_size + sizeof(uint32_t), 8) - sizeof(uint32_t);
    buffer_append_u32(out, (uint32_t)padded);
    buffer_append(out, sample->raw, sample->raw_size);
    buffer_append_zeros(out, padded - sample->raw_size);
}

static void encode_branches(uint64_t branch_fields, const struct pevkit_sample *sample,
                            struct buffer *out)
{
    buffer_append_u64(out, sample->branch_count);
    append_word_if(out, branch_fields & PERF_SAMPLE_BRANCH_HW_INDEX, sample->branch_hardware_index);
    buffer_append(out, sample->branches, sample->branch_count * sizeof *sample->branches);
    if (branch_fields & BRANCH_SAMPLE_COUNTERS)
        append_words(out, sample->branch_counters, sample->branch_count);
}

static void encode_registers(uint64_t mask, uint64_t abi, const uint64_t *registers,
                             struct buffer *out)
{
    buffer_append_u64(out, registers ? abi : PERF_SAMPLE_REGS_ABI_NONE);
    if (registers && abi != PERF_SAMPLE_REGS_ABI_NONE)
        append_words(out, registers, count_bits(mask));
}

static void encode_late_fields(const struct perf_event_attr *attr,
                               const struct pevkit_sample *sample, struct buffer *out)
{
    uint64_t fields = attr->sample_type;
    uint64_t details = sample->weight_details[0] | (uint64_t)sample->weight_details[1] << 16;
    append_word_if(out, fields & PERF_SAMPLE_WEIGHT_TYPE, sample->weight | details << 32);
    append_word_if(out, fields & PERF_SAMPLE_DATA_SRC, sample->data_source);
    append_word_if(out, fields & PERF_SAMPLE_TRANSACTION, sample->transaction);
    if (fields & PERF_SAMPLE_REGS_INTR)
        encode_registers(attr->sample_regs_intr, sample->interrupt_abi, sample->interrupt_registers,
                         out);
    append_word_if(out, fields & PERF_SAMPLE_PHYS_ADDR, sample->physical_address);
    append_word_if(out, fields & PERF_SAMPLE_CGROUP, sample->cgroup);
    append_word_if(out, fields & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    append_word_if(out, fields & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    if (fields & PERF_SAMPLE_AUX) {
        buffer_append_u64(out, ALIGN_UP(sample->aux_size, 8));
        append_padded(out, sample->aux, sample->aux_size);
    }
}

/* A sample has these fields in its middle; other records end with them, less the address. */
static void encode_origin(uint64_t fields, const struct pevkit_record *record, struct buffer *out)
{
    if (fields & PERF_SAMPLE_TID)
        append_pair(out, record->pid, record->tid);
    append_word_if(out, fields & PERF_SAMPLE_TIME, record->time);
    append_word_if(out, fields & PERF_SAMPLE_ADDR, record->sample.address);
    append_word_if(out, fields & PERF_SAMPLE_ID, record->id);
    append_word_if(out, fields & PERF_SAMPLE_STREAM_ID, record->stream_id);
    if (fields & PERF_SAMPLE_CPU)
        append_pair(out, record->cpu, 0);
}

static void encode_sample(const struct perf_event_attr *attr, const struct pevkit_record *record,
                          struct buffer *out)
{
    uint64_t fields = attr->sample_type;
    const struct pevkit_sample *sample = &record->sample;
    append_word_if(out, fields & PERF_SAMPLE_IDENTIFIER, record->id);
    append_word_if(out, fields & PERF_SAMPLE_IP, sample->ip);
    encode_origin(fields, record, out);
    append_word_if(out, fields & PERF_SAMPLE_PERIOD, sample->period);
    if (fields & PERF_SAMPLE_READ)
        append_words(out, sample->read_values, sample->read_value_count);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        buffer_append_u64(out, sample->callchain_length);
        append_words(out, sample->callchain, sample->callchain_length);
    }
    if (fields & PERF_SAMPLE_RAW)
        encode_raw(sample, out);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        encode_branches(attr->branch_sample_type, sample, out);
    if (fields & PERF_SAMPLE_REGS_USER)
        encode_registers(attr->sample_regs_user, sample->user_abi, sample->user_registers, out);
    if (fields & PERF_SAMPLE_STACK_USER) {
        buffer_append_u64(out, ALIGN_UP(sample->user_stack_size, 8));
        append_padded(out, sample->user_stack, sample->user_stack_size);
        append_word_if(out, sample->user_stack_size, sample->user_stack_size);
    }
    encode_late_fields(attr, sample, out);
}

static void encode_mapping(const struct pevkit_record *record, struct buffer *out)
{
    const struct pevkit_mapping *mapping = &record->mapping;
    append_pair(out, record->pid, record->tid);
    buffer_append_u64(out, mapping->start);
    buffer_append_u64(out, mapping->length);
    buffer_append_u64(out, mapping->file_offset);
    if (record->type == PERF_RECORD_MMAP2) {
        if (mapping->build_id.size) {
            uint8_t size_and_reserved[4] = {mapping->build_id.size};
            buffer_append(out, size_and_reserved, sizeof size_and_reserved);
            buffer_append(out, mapping->build_id.bytes, sizeof mapping->build_id.bytes);
        } else {
            append_pair(out, mapping->device_major, mapping->device_minor);
            buffer_append_u64(out, mapping->inode);
            buffer_append_u64(out, mapping->inode_generation);
        }
        append_pair(out, mapping->protection, mapping->flags);
    }
    append_string(out, mapping->path);
}

static void encode_kernel_symbol(const struct pevkit_record *record, struct buffer *out)
{
    const char *name = record->kernel_symbol.name;
    uint16_t kind_and_flags[] = {
        strncmp(name, "bpf_", 4) == 0 ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL,
        record->kernel_symbol.removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0};
    buffer_append_u64(out, record->kernel_symbol.address);
    buffer_append_u32(out, record->kernel_symbol.length);
    buffer_append(out, kind_and_flags, sizeof kind_and_flags);
    append_string(out, name);
}

/* Without an event of its own, the record is taken to end as `attr` says. */
static void copy_body(const struct perf_event_attr *attr, const struct pevkit_record *record,
                      struct buffer *out)
{
    size_t around = sizeof *record->bytes;
    if (record->type < RECORD_FIRST_TOOL_TYPE)
        around += trailer_size(record->event ? record->event->attr : attr);
    if (record->bytes && record->bytes->size > around)
        append_padded(out, record->bytes + 1, record->bytes->size - around);
}

static void encode_body(const struct perf_event_attr *attr, const struct pevkit_record *record,
                        struct buffer *out)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        encode_sample(attr, record, out);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        encode_mapping(record, out);
        break;
    case PERF_RECORD_COMM:
        append_pair(out, record->pid, record->tid);
        append_string(out, record->comm.name);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        append_pair(out, record->pid, record->task.parent_pid);
        append_pair(out, record->tid, record->task.parent_tid);
        buffer_append_u64(out, record->time);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        append_word_if(out, record->type == PERF_RECORD_LOST, record->id);
        buffer_append_u64(out, record->lost.count);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        append_words(out, (uint64_t[]){record->time, record->id, record->stream_id}, 3);
        break;
    case PERF_RECORD_SWITCH:
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        append_pair(out, record->context_switch.other_pid, record->context_switch.other_tid);
        break;
    case PERF_RECORD_KSYMBOL:
        encode_kernel_symbol(record, out);
        break;
    default:
        copy_body(attr, record, out);
    }
}

static uint16_t with_flag(uint16_t misc, unsigned flag, bool set)
{
    return (uint16_t)(set ? misc | flag : misc & ~flag);
}

/* Some decoded members are bits of `misc`. */
static uint16_t encode_misc(const struct pevkit_record *record)
{
    uint16_t misc = record->misc;
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        return with_flag(misc, PERF_RECORD_MISC_MMAP_BUILD_ID, record->mapping.build_id.size);
    case PERF_RECORD_COMM:
        return with_flag(misc, PERF_RECORD_MISC_COMM_EXEC, record->comm.exec);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        misc = with_flag(misc, PERF_RECORD_MISC_SWITCH_OUT, record->context_switch.out);
        return with_flag(misc, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
                         record->context_switch.preempted);
    default:
        return misc;
    }
}

struct pevkit_error *record_encode(const struct perf_event_attr *attr,
                                   const struct pevkit_record *record, struct buffer *out)
{
    size_t start = out->size;
    struct perf_event_header header = {.type = record->type, .misc = encode_misc(record)};
    buffer_append(out, &header, sizeof header);
    encode_body(attr, record, out);
    if (record->type != PERF_RECORD_SAMPLE && record->type < RECORD_FIRST_TOOL_TYPE) {
        encode_origin(trailer_fields(attr), record, out);
        append_word_if(out, trailer_fields(attr) & PERF_SAMPLE_IDENTIFIER, record->id);
    }
    TRY(buffer_status(out));

    size_t size = out->size - start;
    if (size > UINT16_MAX) {
        out->size = start;
        return error_new(PEVKIT_ERROR_LIMIT, "a record of %zu bytes is over the limit of 64 KB",
                         size);
    }
    header.size = (uint16_t)size;
    memcpy(out->bytes + start, &header, sizeof header);
    return NULL;
}
