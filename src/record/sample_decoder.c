#include "record/sample_decoder.h"

#include "record/layout.h"

static inline uint64_t word_if(struct cursor *body, uint64_t present)
{
    return present ? cursor_u64(body) : 0;
}

/* A field of odd size would leave later arrays unaligned, which no kernel does. */
static inline const uint64_t *take_words(struct cursor *body, uint64_t count)
{
    bool aligned = (uintptr_t)body->position % sizeof(uint64_t) == 0;
    return cursor_take_array(body, aligned ? count : UINT64_MAX, sizeof(uint64_t));
}

static struct pevkit_error *unknown_layout(const char *field, uint64_t value)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED,
                                       "samples have a layout that pevkit does not know (%s %#llx)",
                                       field, (unsigned long long)value),
                             "Use a newer pevkit.");
}

static void decode_fixed_fields(const struct perf_event_attr *attr, struct cursor *body,
                                struct pevkit_record *record)
{
    uint64_t fields = attr->sample_type;
    record->id = word_if(body, fields & PERF_SAMPLE_IDENTIFIER);
    record->sample.ip = word_if(body, fields & PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID) {
        record->pid = cursor_u32(body);
        record->tid = cursor_u32(body);
    }
    record->time = word_if(body, fields & PERF_SAMPLE_TIME);
    record->sample.address = word_if(body, fields & PERF_SAMPLE_ADDR);
    if (fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(body);
    record->stream_id = word_if(body, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU) {
        record->cpu = cursor_u32(body);
        cursor_u32(body);
    }
    if (fields & PERF_SAMPLE_PERIOD)
        record->sample.period = cursor_u64(body);
    else
        record->sample.period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
}

static struct pevkit_error *decode_read_values(uint64_t format, struct cursor *body,
                                               struct pevkit_sample *sample)
{
    if (format & ~(uint64_t)KNOWN_READ_FORMAT_BITS)
        return unknown_layout("read_format", format);
    size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t per_event = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    sample->read_value_count = times + per_event;
    if (format & PERF_FORMAT_GROUP) {
        struct cursor ahead = *body;
        uint64_t events = cursor_u64(&ahead);
        sample->read_value_count = 1 + times + per_event * MINIMUM(events, UINT16_MAX);
    }
    sample->read_values = take_words(body, sample->read_value_count);
    return NULL;
}

static void decode_branches(uint64_t branch_fields, struct cursor *body,
                            struct pevkit_sample *sample)
{
    uint64_t count = cursor_u64(body);
    sample->branch_count = MINIMUM(count, UINT16_MAX);
    sample->branch_hardware_index = word_if(body, branch_fields & PERF_SAMPLE_BRANCH_HW_INDEX);
    size_t entry_words = sizeof *sample->branches / sizeof(uint64_t);
    sample->branches = (const void *)take_words(body, sample->branch_count * entry_words);
    if (branch_fields & BRANCH_SAMPLE_COUNTERS)
        sample->branch_counters = take_words(body, sample->branch_count);
}

static struct pevkit_error *decode_registers(uint64_t mask, struct cursor *body, uint64_t *abi,
                                             const uint64_t **registers)
{
    *abi = cursor_u64(body);
    if (*abi > PERF_SAMPLE_REGS_ABI_64)
        return unknown_layout("register ABI", *abi);
    if (*abi != PERF_SAMPLE_REGS_ABI_NONE)
        *registers = take_words(body, count_bits(mask));
    return NULL;
}

static void decode_user_stack(struct cursor *body, struct pevkit_sample *sample)
{
    uint64_t reserved = cursor_u64(body);
    if (reserved == 0)
        return;
    sample->user_stack = cursor_take(body, reserved);
    sample->user_stack_size = cursor_u64(body);
    if (sample->user_stack_size > reserved)
        body->overrun = true;
}

static struct pevkit_error *decode_late_fields(const struct perf_event_attr *attr,
                                               struct cursor *body, struct pevkit_sample *sample)
{
    uint64_t fields = attr->sample_type;
    sample->weight = word_if(body, fields & PERF_SAMPLE_WEIGHT_TYPE);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT) {
        sample->weight_details[0] = (uint16_t)(sample->weight >> 32);
        sample->weight_details[1] = (uint16_t)(sample->weight >> 48);
        sample->weight &= UINT32_MAX;
    }
    sample->data_source = word_if(body, fields & PERF_SAMPLE_DATA_SRC);
    sample->transaction = word_if(body, fields & PERF_SAMPLE_TRANSACTION);
    if (fields & PERF_SAMPLE_REGS_INTR)
        TRY(decode_registers(attr->sample_regs_intr, body, &sample->interrupt_abi,
                             &sample->interrupt_registers));
    sample->physical_address = word_if(body, fields & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = word_if(body, fields & PERF_SAMPLE_CGROUP);
    sample->data_page_size = word_if(body, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = word_if(body, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (fields & PERF_SAMPLE_AUX) {
        sample->aux_size = cursor_u64(body);
        sample->aux = cursor_take(body, sample->aux_size);
    }
    return NULL;
}

struct pevkit_error *sample_decode(const struct perf_event_attr *attr, struct cursor *body,
                                   struct pevkit_record *record)
{
    uint64_t fields = attr->sample_type;
    struct pevkit_sample *sample = &record->sample;
    decode_fixed_fields(attr, body, record);
    if (fields & PERF_SAMPLE_READ)
        TRY(decode_read_values(attr->read_format, body, sample));
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->callchain_length = cursor_u64(body);
        sample->callchain = take_words(body, sample->callchain_length);
    }
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(body);
        sample->raw = cursor_take(body, sample->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        decode_branches(attr->branch_sample_type, body, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        TRY(decode_registers(attr->sample_regs_user, body, &sample->user_abi,
                             &sample->user_registers));
    if (fields & PERF_SAMPLE_STACK_USER)
        decode_user_stack(body, sample);

    /* The kernel adds new fields after the user stack, but not always last. */
    if (UNLIKELY(fields & ~(uint64_t)KNOWN_SAMPLE_BITS))
        return NULL;
    TRY(decode_late_fields(attr, body, sample));
    /* An unknown branch flag is only a filter if it added no bytes. */
    if (UNLIKELY(attr->branch_sample_type & ~(uint64_t)KNOWN_BRANCH_SAMPLE_BITS) &&
        (fields & PERF_SAMPLE_BRANCH_STACK) && body->remaining)
        return unknown_layout("branch_sample_type", attr->branch_sample_type);
    return NULL;
}
