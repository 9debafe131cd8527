#include "event/attr_fields.h"

#include "base/attributes.h"
#include <pevkit/event_names.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the masks count from the lowest byte");

#define OFFSET(member) offsetof(struct perf_event_attr, member)
#define WIDTH(member) (8 * sizeof((struct perf_event_attr){0}.member))
#define FLAGS_OFFSET (OFFSET(read_format) + sizeof(uint64_t))

/* clang-format off */
#define NUMBER(member, kind) \
    {#member, OFFSET(member) / 8 * 8, UINT64_MAX >> (64 - WIDTH(member)) << OFFSET(member) % 8 * 8, kind}
#define FIXED(member) NUMBER(member, FIELD_FIXED)
#define VALUE(member) NUMBER(member, FIELD_VALUE)
#define FLAG(member, bit) {#member, FLAGS_OFFSET, UINT64_C(1) << (bit), FIELD_FLAG}
#define SAMPLE(name) {"PERF_SAMPLE_" #name, OFFSET(sample_type), PERF_SAMPLE_##name, FIELD_BIT}
#define FORMAT(name) {"PERF_FORMAT_" #name, OFFSET(read_format), PERF_FORMAT_##name, FIELD_BIT}
/* clang-format on */

const struct attr_field attr_fields[] = {
    FIXED(type),
    FIXED(size),
    FIXED(config),
    VALUE(sample_period),
    FIXED(sample_type),
    FIXED(read_format),
    FLAG(disabled, 0),
    FLAG(inherit, 1),
    FLAG(pinned, 2),
    FLAG(exclusive, 3),
    FLAG(exclude_user, 4),
    FLAG(exclude_kernel, 5),
    FLAG(exclude_hv, 6),
    FLAG(exclude_idle, 7),
    FLAG(mmap, 8),
    FLAG(comm, 9),
    FLAG(freq, 10),
    FLAG(inherit_stat, 11),
    FLAG(enable_on_exec, 12),
    FLAG(task, 13),
    FLAG(watermark, 14),
    {"precise_ip", FLAGS_OFFSET, UINT64_C(3) << 15, FIELD_VALUE},
    FLAG(mmap_data, 17),
    FLAG(sample_id_all, 18),
    FLAG(exclude_host, 19),
    FLAG(exclude_guest, 20),
    FLAG(exclude_callchain_kernel, 21),
    FLAG(exclude_callchain_user, 22),
    FLAG(mmap2, 23),
    FLAG(comm_exec, 24),
    FLAG(context_switch, 26),
    FLAG(write_backward, 27),
    FLAG(namespaces, 28),
    FLAG(use_clockid, 25),
    VALUE(wakeup_events),
    FIXED(bp_type),
    FIXED(config1),
    FIXED(config2),
    VALUE(branch_sample_type),
    VALUE(sample_regs_user),
    VALUE(sample_stack_user),
    /* perf 6.1's dump ends here. */
    VALUE(clockid),
    VALUE(sample_regs_intr),
    VALUE(aux_watermark),
    VALUE(sample_max_stack),
    VALUE(aux_sample_size),
    VALUE(sig_data),
    FLAG(ksymbol, 29),
    FLAG(bpf_event, 30),
    FLAG(aux_output, 31),
    FLAG(cgroup, 32),
    FLAG(text_poke, 33),
    FLAG(build_id, 34),
    FLAG(inherit_thread, 35),
    FLAG(remove_on_exec, 36),
    FLAG(sigtrap, 37),
    SAMPLE(IP),
    SAMPLE(TID),
    SAMPLE(TIME),
    SAMPLE(ADDR),
    SAMPLE(READ),
    SAMPLE(CALLCHAIN),
    SAMPLE(ID),
    SAMPLE(CPU),
    SAMPLE(PERIOD),
    SAMPLE(STREAM_ID),
    SAMPLE(RAW),
    SAMPLE(BRANCH_STACK),
    SAMPLE(REGS_USER),
    SAMPLE(STACK_USER),
    SAMPLE(WEIGHT),
    SAMPLE(DATA_SRC),
    SAMPLE(IDENTIFIER),
    SAMPLE(TRANSACTION),
    SAMPLE(REGS_INTR),
    SAMPLE(PHYS_ADDR),
    SAMPLE(AUX),
    SAMPLE(CGROUP),
    SAMPLE(DATA_PAGE_SIZE),
    SAMPLE(CODE_PAGE_SIZE),
    SAMPLE(WEIGHT_STRUCT),
    FORMAT(TOTAL_TIME_ENABLED),
    FORMAT(TOTAL_TIME_RUNNING),
    FORMAT(ID),
    FORMAT(GROUP),
    FORMAT(LOST),
    {0},
};

static const struct attr_field all_flags = {"flags", FLAGS_OFFSET, UINT64_MAX, FIELD_FIXED};

uint64_t attr_field_get(const struct perf_event_attr *attr, const struct attr_field *field)
{
    uint64_t word;
    memcpy(&word, (const char *)attr + field->offset, sizeof word);
    return word & field->mask;
}

void attr_field_set(struct perf_event_attr *attr, const struct attr_field *field, uint64_t bits)
{
    uint64_t word;
    memcpy(&word, (char *)attr + field->offset, sizeof word);
    word = (word & ~field->mask) | bits;
    memcpy((char *)attr + field->offset, &word, sizeof word);
}

const char *pevkit_attr_field(const struct perf_event_attr *attr, size_t index, uint64_t *value)
{
    if (index >= COUNT_OF(attr_fields) - 1 || attr_fields[index].kind == FIELD_BIT)
        return NULL;
    const struct attr_field *field = &attr_fields[index];
    *value = attr_field_get(attr, field) >> __builtin_ctzll(field->mask);
    return field->name;
}

uint64_t attr_flags(const struct perf_event_attr *attr)
{
    return attr_field_get(attr, &all_flags);
}

void attr_set_flags(struct perf_event_attr *attr, uint64_t flags)
{
    attr_field_set(attr, &all_flags, flags);
}
