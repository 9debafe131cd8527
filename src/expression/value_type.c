#include "expression/value_type.h"

#include <inttypes.h>

struct pevkit_error *value_type_of_size(uint64_t size, struct value_type **type)
{
    TRY_ALLOC(*type = calloc(1, sizeof **type));
    bool is_integer = size == 1 || size == 2 || size == 4 || size == 8;
    **type = (struct value_type){
        .kind = is_integer ? VALUE_INTEGER : VALUE_BYTES, .size = size, .is_signed = true};
    return NULL;
}

void value_type_destroy(struct value_type *type)
{
    if (!type)
        return;
    vector_for_each(member, &type->members) {
        free(member->name);
        value_type_destroy(member->type);
    }
    vector_for_each(enumerator, &type->enumerators)
        free(enumerator->name);
    vector_deinit(&type->members);
    vector_deinit(&type->enumerators);
    value_type_destroy(type->element);
    free(type->name);
    free(type);
}

const char *value_type_name(const struct value_type *type)
{
    return type->name;
}

__int128 value_integer(const struct value_type *type, const void *bytes)
{
    unsigned __int128 bits = 0;
    memcpy(&bits, bytes, type->size);
    unsigned unused = 128 - (type->bit_size ? type->bit_size : (unsigned)type->size * 8);
    bits = bits >> type->bit_offset << unused;
    return type->is_signed ? (__int128)bits >> unused : (__int128)(bits >> unused);
}

long double value_float(const struct value_type *type, const void *bytes)
{
    union {
        float single;
        double twice;
        long double extended;
    } number = {0};
    memcpy(&number, bytes, type->size);
    return type->size == sizeof(float)    ? number.single
           : type->size == sizeof(double) ? number.twice
                                          : number.extended;
}

const char *value_enumerator_name(const struct value_type *type, __int128 value)
{
    vector_for_each(enumerator, &type->enumerators)
        if (enumerator->value == (uint64_t)value)
            return enumerator->name;
    return NULL;
}

bool value_equal(const struct value_type *type, const void *bytes, const void *other_bytes)
{
    if (type->bit_size)
        return value_integer(type, bytes) == value_integer(type, other_bytes);
    return memcmp(bytes, other_bytes, type->size) == 0;
}

/* NULL if there is none, or several, as in a union or among bit-fields. */
static const struct value_member *only_member_holding(const struct value_type *type,
                                                      uint64_t offset, uint64_t size)
{
    const struct value_member *found = NULL;
    vector_for_each(member, &type->members) {
        if (offset < member->offset || offset + size > member->offset + member->type->size)
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

struct value_part value_find_part(const struct value_type *type, uint64_t offset, uint64_t size,
                                  struct buffer *path)
{
    for (uint64_t start = 0;;) {
        const struct value_member *member = only_member_holding(type, offset - start, size);
        uint64_t stride = type->element ? type->element->size : 0;
        if (member) {
            if (member->name)
                buffer_append_format(path, ".%s", member->name);
            start += member->offset;
            type = member->type;
        } else if (stride && offset - start < type->size &&
                   (offset - start) % stride + size <= stride) {
            uint64_t index = (offset - start) / stride;
            buffer_append_format(path, "[%" PRIu64 "]", index);
            start += index * stride;
            type = type->element;
        } else {
            return (struct value_part){type, start, type->size};
        }
    }
}
