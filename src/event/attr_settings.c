/* The fields of an attr that its name does not show. */
#include "base/text.h"
#include "event/attr_fields.h"
#include <inttypes.h>
#include <pevkit/event_names.h>

/* PERF_SAMPLE_BRANCH_*, by bit. */
static const char *const branch_bits[] = {
    "USER",     "KERNEL",    "HV",        "ANY",      "ANY_CALL",   "ANY_RETURN", "IND_CALL",
    "ABORT_TX", "IN_TX",     "NO_TX",     "COND",     "CALL_STACK", "IND_JUMP",   "CALL",
    "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE",  "COUNTERS"};

/* Without its prefix; NULL if it has no name. */
static const char *bit_name(const struct attr_field *word, size_t bit)
{
    if (word->offset == offsetof(struct perf_event_attr, branch_sample_type))
        return bit < COUNT_OF(branch_bits) ? branch_bits[bit] : NULL;
    for (const struct attr_field *field = attr_fields; field->name; field++)
        if (field->kind == FIELD_BIT && field->offset == word->offset && field->mask >> bit == 1)
            return strchr(field->name + strlen("PERF_"), '_') + 1;
    return NULL;
}

static void append_bits(struct buffer *text, const struct attr_field *word, uint64_t bits)
{
    buffer_append_format(text, " %s", word->name);
    for (char separator = '='; bits; bits &= bits - 1, separator = '|') {
        const char *name = bit_name(word, (size_t)__builtin_ctzll(bits));
        if (name)
            buffer_append_format(text, "%c%s", separator, name);
        else
            buffer_append_format(text, "%c%#" PRIx64, separator, bits & -bits);
    }
}

static void append_field(struct buffer *text, const struct perf_event_attr *attr,
                         const struct attr_field *field, uint64_t value)
{
    const char *name = field->name;
    bool is_generic = attr->type <= PERF_TYPE_HW_CACHE;
    if (text_ends_with(name, "sample_type") || text_equal(name, "read_format"))
        append_bits(text, field, value);
    else if (field->kind == FIELD_FLAG)
        buffer_append_format(text, " %s", name);
    else if (attr->freq && text_equal(name, "sample_period"))
        buffer_append_format(text, " sample_freq=%" PRIu64, value);
    else if (attr->watermark && text_equal(name, "wakeup_events"))
        buffer_append_format(text, " wakeup_watermark=%" PRIu64, value);
    else if (text_starts_with(name, "sample_regs") ||
             (is_generic && (text_equal(name, "config1") || text_equal(name, "config2"))))
        buffer_append_format(text, " %s=%#" PRIx64, name, value);
    else if (field->kind == FIELD_VALUE)
        buffer_append_format(text, " %s=%" PRIu64, name, value);
}

struct pevkit_error *pevkit_attr_settings(const struct perf_event_attr *attr, char **settings)
{
    AUTO(buffer) struct buffer text = {0};
    buffer_append_format(&text, "size=%u", attr->size);
    uint64_t value;
    for (size_t i = 0; pevkit_attr_field(attr, i, &value); i++)
        if (value)
            append_field(&text, attr, &attr_fields[i], value);
    for (int bit = KNOWN_FLAG_BITS; bit < 64; bit++)
        if (attr_flags(attr) >> bit & 1)
            buffer_append_format(&text, " flag_bit_%d", bit);
    TRY(buffer_status(&text));
    TRY_ALLOC(*settings = strdup(buffer_text(&text)));
    return NULL;
}
