/* An attr's settings by name, as runs of bits. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KNOWN_FLAG_BITS = 38
};

/* The word of one-bit flags, from `disabled` on. */
uint64_t attr_flags(const struct perf_event_attr *attr);
void attr_set_flags(struct perf_event_attr *attr, uint64_t flags);

enum attr_field_kind {
    FIELD_FIXED, /* never varied: it chooses the event, or its bits are fields themselves */
    FIELD_VALUE,
    FIELD_FLAG,
    FIELD_BIT, /* of sample_type or read_format */
};

/* Part of the 64-bit word at `offset`. */
struct attr_field {
    const char *name;
    size_t offset;
    uint64_t mask;
    enum attr_field_kind kind;
};

/* In the order of a dump, and then the bits. The last has no name. */
extern const struct attr_field attr_fields[];

/* The field's bits, in their place. */
uint64_t attr_field_get(const struct perf_event_attr *attr, const struct attr_field *field);
void attr_field_set(struct perf_event_attr *attr, const struct attr_field *field, uint64_t bits);
