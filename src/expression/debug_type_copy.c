#include "base/text.h"
#include "expression/debug_type.h"
#include "expression/value_type.h"
#include "symbol/debug_entry.h"

enum {
    /* What lies past these is shown as bytes. */
    DEEPEST_NESTING = 32,
    MOST_TYPES = 4096
};

struct copier {
    int depth;
    int remaining;
};

static struct pevkit_error *copy_type(struct copier *copier, const struct debug_type *type,
                                      uint64_t size, struct value_type **copy);

static void copy_base_type(Dwarf_Die *entry, struct value_type *copy)
{
    uint64_t encoding = entry_number(entry, DW_AT_encoding, 0);
    const char *name = entry_text(entry, DW_AT_name);
    copy->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    copy->is_character = name && text_equal(name, "char");
    bool is_long_double =
        copy->size == sizeof(long double) && name && text_equal(name, "long double");
    if (encoding == DW_ATE_float &&
        (copy->size == sizeof(float) || copy->size == sizeof(double) || is_long_double))
        copy->kind = VALUE_FLOAT;
    else if (encoding == DW_ATE_boolean)
        copy->kind = VALUE_BOOLEAN;
    else if (copy->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
             encoding == DW_ATE_UTF)
        copy->kind = VALUE_INTEGER;
}

static struct pevkit_error *copy_enumeration(Dwarf_Die *entry, struct value_type *copy)
{
    struct debug_type underlying = debug_type_of(entry);
    Dwarf_Die base;
    if (debug_type_peel(&underlying, &base) == DW_TAG_base_type)
        copy_base_type(&base, copy);
    else
        copy->is_signed = true;
    copy->kind = VALUE_INTEGER;
    copy->is_character = false;
    Dwarf_Die child;
    for (int end = libdw.dwarf_child(entry, &child); !end;
         end = libdw.dwarf_siblingof(&child, &child)) {
        const char *name = entry_text(&child, DW_AT_name);
        if (!name || libdw.dwarf_tag(&child) != DW_TAG_enumerator)
            continue;
        TRY(vector_push(&copy->enumerators,
                        (struct enumerator){.value = entry_number(&child, DW_AT_const_value, 0)}));
        TRY_ALLOC(vector_last(&copy->enumerators).name = strdup(name));
    }
    return NULL;
}

static struct pevkit_error *copy_members(struct copier *copier, Dwarf_Die *entry,
                                         struct value_type *copy)
{
    copy->kind = VALUE_STRUCT;
    for (struct debug_member member = {0}; debug_member_next(entry, &member);) {
        uint64_t size = debug_type_size(&member.type);
        if (!member.has_offset || size == 0 || size > copy->size ||
            member.offset > copy->size - size)
            continue;
        TRY(vector_push(&copy->members, (struct value_member){.offset = member.offset}));
        struct value_member *added = &vector_last(&copy->members);
        TRY(copy_type(copier, &member.type, size, &added->type));
        if (member.name)
            TRY_ALLOC(added->name = strdup(member.name));
        else if (added->type->kind == VALUE_STRUCT && added->type->members.count == 0)
            value_type_destroy(copy->members.items[--copy->members.count].type);
    }
    return NULL;
}

static struct pevkit_error *copy_array(struct copier *copier, const struct debug_type *type,
                                       struct value_type *copy)
{
    struct debug_type element;
    debug_type_element(type, &element);
    uint64_t stride = debug_type_size(&element);
    if (stride == 0 || copy->size % stride != 0)
        return NULL;
    copy->kind = VALUE_ARRAY;
    return copy_type(copier, &element, stride, &copy->element);
}

static struct pevkit_error *copy_contents(struct copier *copier, const struct debug_type *type,
                                          struct value_type *copy)
{
    Dwarf_Die entry;
    int tag = debug_type_peel(type, &entry);
    bool may_nest = copier->depth < DEEPEST_NESTING && copier->remaining > 0;
    if (tag == DW_TAG_array_type)
        return may_nest ? copy_array(copier, type, copy) : NULL;
    if (is_struct_tag(tag))
        return may_nest ? copy_members(copier, &entry, copy) : NULL;
    if (copy->size > sizeof(__int128))
        return NULL;
    if (tag == DW_TAG_enumeration_type)
        return copy_enumeration(&entry, copy);
    if (tag == DW_TAG_base_type)
        copy_base_type(&entry, copy);
    else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type)
        copy->kind = VALUE_POINTER;
    return NULL;
}

static struct pevkit_error *copy_type(struct copier *copier, const struct debug_type *type,
                                      uint64_t size, struct value_type **copy)
{
    TRY_ALLOC(*copy = calloc(1, sizeof **copy));
    **copy = (struct value_type){.size = size};
    copier->remaining--;
    copier->depth++;
    TRY(copy_contents(copier, type, *copy));
    copier->depth--;
    if ((*copy)->kind == VALUE_INTEGER || (*copy)->kind == VALUE_BOOLEAN) {
        (*copy)->bit_offset = type->bit_offset;
        (*copy)->bit_size = type->bit_size;
    }
    return NULL;
}

struct pevkit_error *debug_type_copy(const struct debug_type *type, uint64_t size,
                                     struct value_type **copy)
{
    AUTO(value_type) struct value_type *whole = NULL;
    TRY(copy_type(&(struct copier){.remaining = MOST_TYPES}, type, size, &whole));
    AUTO(buffer) struct buffer name = {0};
    debug_type_append_name(type, &name);
    TRY(buffer_status(&name));
    TRY_ALLOC(whole->name = strdup(buffer_text(&name)));
    *copy = TAKE(whole);
    return NULL;
}
