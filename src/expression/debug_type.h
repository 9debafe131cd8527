/* Types as DWARF describes them. */
#pragma once

#include "expression/value.h"
#include "object/libdw.h"

struct debug_type {
    Dwarf_Die entry;    /* its `addr` is NULL for void */
    unsigned dimension; /* how many of an array's indexes have been applied */
    unsigned bit_offset, bit_size;
};

/* The type of a variable, or what a pointer points at. */
struct debug_type debug_type_of(Dwarf_Die *entry);

/* The entry beneath typedefs and qualifiers. Returns its tag, or 0 for void. */
int debug_type_peel(const struct debug_type *type, Dwarf_Die *peeled);

/* 0 if unknown. */
uint64_t debug_type_size(const struct debug_type *type);

/* For an array: its length, or 0 if it has no bound. */
uint64_t debug_type_element(const struct debug_type *type, struct debug_type *element);

void debug_type_append_name(const struct debug_type *type, struct buffer *name);

/* Go marks each of its types with the number of its reflect.Kind. */
enum {
    ATTRIBUTE_GO_KIND = 0x2900,
    GO_KIND_SLICE = 23
};

static inline bool is_struct_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A data member or a base class. */
struct debug_member {
    Dwarf_Die entry;
    const char *name; /* NULL for a base class or an anonymous member */
    uint64_t offset;
    bool has_offset; /* false for a virtual base class */
    struct debug_type type;
};

/* Moves to the next member, or from all zeros to the first. False after the last. */
bool debug_member_next(Dwarf_Die *parent, struct debug_member *member);

/* `size` overrides the type's own, for an array without a bound. */
MUST_USE struct pevkit_error *debug_type_copy(const struct debug_type *type, uint64_t size,
                                              struct value_type **copy);
