/* As much of a type as is needed to show its values, copied out of the DWARF. */
#pragma once

#include "base/vector.h"
#include "expression/value.h"

enum value_kind {
    VALUE_BYTES,
    VALUE_INTEGER,
    VALUE_BOOLEAN,
    VALUE_FLOAT,
    VALUE_POINTER,
    VALUE_ARRAY,
    VALUE_STRUCT
};

struct value_member {
    char *name; /* NULL for a base class or an anonymous member */
    uint64_t offset;
    struct value_type *type;
};

struct enumerator {
    char *name;
    uint64_t value;
};

/* It owns all that it points at. Members and elements lie wholly within its size. */
struct value_type {
    enum value_kind kind;
    char *name;
    uint64_t size;
    bool is_signed;
    bool is_character;
    unsigned bit_offset, bit_size; /* the size is 0 except in a bit-field */
    struct value_type *element;
    VECTOR(struct value_member) members;
    VECTOR(struct enumerator) enumerators;
};

/* The type of memory about which only the size is known. */
MUST_USE struct pevkit_error *value_type_of_size(uint64_t size, struct value_type **type);

/* An integer, boolean or pointer, with its sign extended. */
__int128 value_integer(const struct value_type *type, const void *bytes);
long double value_float(const struct value_type *type, const void *bytes);

/* The enumerator that has this value, or NULL. */
const char *value_enumerator_name(const struct value_type *type, __int128 value);
