#include "expression/debug_type.h"

#include "symbol/debug_entry.h"
#include <inttypes.h>

enum {
    /* A damaged file can chain types in a circle. */
    LONGEST_TYPE_CHAIN = 32
};

static bool follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute storage;
    return libdw.dwarf_formref_die(libdw.dwarf_attr_integrate(entry, attribute, &storage), target);
}

struct debug_type debug_type_of(Dwarf_Die *entry)
{
    struct debug_type type = {0};
    Dwarf_Die in_type_unit;
    if (!follow(entry, DW_AT_type, &type.entry))
        return (struct debug_type){0};
    if (follow(&type.entry, DW_AT_signature, &in_type_unit))
        type.entry = in_type_unit;
    return type;
}

int debug_type_peel(const struct debug_type *type, Dwarf_Die *peeled)
{
    *peeled = type->entry;
    for (int i = 0; i < LONGEST_TYPE_CHAIN && peeled->addr; i++) {
        int tag = libdw.dwarf_tag(peeled);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
            return tag;
        *peeled = debug_type_of(peeled).entry;
    }
    return 0;
}

uint64_t debug_type_element(const struct debug_type *type, struct debug_type *element)
{
    Dwarf_Die array;
    debug_type_peel(type, &array);
    uint64_t length = 0;
    unsigned dimensions = 0;
    Dwarf_Die range;
    for (int end = libdw.dwarf_child(&array, &range); !end;
         end = libdw.dwarf_siblingof(&range, &range))
        if (libdw.dwarf_tag(&range) == DW_TAG_subrange_type && dimensions++ == type->dimension)
            length = entry_number(&range, DW_AT_count,
                                  entry_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
    unsigned next = type->dimension + 1;
    *element = next < dimensions ? (struct debug_type){.entry = array, .dimension = next}
                                 : debug_type_of(&array);
    return length;
}

uint64_t debug_type_size(const struct debug_type *type)
{
    if (type->bit_size)
        return (type->bit_offset + type->bit_size + 7) / 8;
    struct debug_type inner = *type;
    uint64_t size = 1;
    for (int i = 0; i < LONGEST_TYPE_CHAIN; i++) {
        Dwarf_Die entry;
        int tag = debug_type_peel(&inner, &entry);
        bool is_pointer = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                          tag == DW_TAG_rvalue_reference_type;
        uint64_t factor = 0;
        if (tag == DW_TAG_array_type)
            factor = debug_type_element(&inner, &inner);
        else if (tag)
            factor = entry_number(&entry, DW_AT_byte_size, is_pointer ? sizeof(void *) : 0);
        if (__builtin_mul_overflow(size, factor, &size))
            return 0;
        if (tag != DW_TAG_array_type)
            return size;
    }
    return 0;
}

static void append_name(struct debug_type type, int depth, struct buffer *name)
{
    int tag = type.entry.addr && depth < LONGEST_TYPE_CHAIN ? libdw.dwarf_tag(&type.entry) : 0;
    const char *own = tag ? entry_text(&type.entry, DW_AT_name) : "void";
    if (tag && own && libdw.dwarf_hasattr(&type.entry, ATTRIBUTE_GO_KIND)) {
        buffer_append_text(name, own);
    } else if (tag == DW_TAG_array_type) {
        AUTO(buffer) struct buffer bounds = {0};
        do {
            uint64_t length = debug_type_element(&type, &type);
            buffer_append_format(&bounds, length ? "[%" PRIu64 "]" : "[]", length);
        } while (type.dimension > 0 && type.dimension < LONGEST_TYPE_CHAIN);
        append_name(type, depth + 1, name);
        buffer_append_text(name, buffer_text(&bounds));
    } else if (is_struct_tag(tag) || tag == DW_TAG_enumeration_type) {
        buffer_append_format(name, "%s %s",
                             tag == DW_TAG_structure_type ? "struct"
                             : tag == DW_TAG_class_type   ? "class"
                             : tag == DW_TAG_union_type   ? "union"
                                                          : "enum",
                             own ? own : "{...}");
    } else if (own || tag == DW_TAG_subroutine_type) {
        buffer_append_text(name, own ? own : "function");
    } else {
        append_name(debug_type_of(&type.entry), depth + 1, name);
        buffer_append_text(name, tag == DW_TAG_pointer_type     ? " *"
                                 : tag == DW_TAG_reference_type ? " &"
                                                                : "");
    }
}

void debug_type_append_name(const struct debug_type *type, struct buffer *name)
{
    append_name(*type, 0, name);
}

static bool read_offset(Dwarf_Die *entry, uint64_t *offset)
{
    Dwarf_Attribute location;
    *offset = 0;
    if (!libdw.dwarf_attr(entry, DW_AT_data_member_location, &location) ||
        libdw.dwarf_formudata(&location, offset) == 0)
        return true;
    Dwarf_Op *operations;
    size_t count;
    if (libdw.dwarf_getlocation(&location, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_plus_uconst)
        return false;
    *offset = operations->number;
    return true;
}

/* Before DWARF 5, a bit-field's place is counted from the top of a storage unit. */
static void read_bit_field(struct debug_member *member)
{
    uint64_t size = entry_number(&member->entry, DW_AT_bit_size, 0);
    if (size == 0 || size > 64)
        return;
    uint64_t first = entry_number(&member->entry, DW_AT_data_bit_offset, 0);
    if (libdw.dwarf_hasattr(&member->entry, DW_AT_bit_offset))
        first = 8 * entry_number(&member->entry, DW_AT_byte_size, debug_type_size(&member->type)) -
                entry_number(&member->entry, DW_AT_bit_offset, 0) - size;
    member->offset += first / 8;
    member->type.bit_offset = first % 8;
    member->type.bit_size = (unsigned)size;
}

bool debug_member_next(Dwarf_Die *parent, struct debug_member *member)
{
    Dwarf_Die *entry = &member->entry;
    while ((entry->addr ? libdw.dwarf_siblingof(entry, entry) : libdw.dwarf_child(parent, entry)) ==
           0) {
        int tag = libdw.dwarf_tag(entry);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            libdw.dwarf_hasattr(entry, DW_AT_declaration))
            continue;
        member->name = entry_text(entry, DW_AT_name);
        member->type = debug_type_of(entry);
        member->has_offset = read_offset(entry, &member->offset);
        read_bit_field(member);
        return true;
    }
    return false;
}
