/* A place's bytes as the value that the program means by them. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* Without DWARF, 1, 2, 4 or 8 bytes are a signed integer and any other size is raw bytes. */
struct value_type;

void value_type_destroy(struct value_type *type);
DEFINE_AUTO_POINTER(value_type)

/* As the source spells it, or NULL without DWARF. */
const char *value_type_name(const struct value_type *type);

/* In these calls, `bytes` are all those of the place. Long arrays and strings are cut short. */
void value_append_text(const struct value_type *type, const void *bytes, struct buffer *text);

/* NULL when memory runs out. Numbers that JSON cannot hold, and pointers, are strings. */
json_t *value_to_json(const struct value_type *type, const void *bytes);

/* Unlike memcmp, this ignores the neighbours of a bit-field. */
bool value_equal(const struct value_type *type, const void *bytes, const void *other_bytes);

/* The innermost element or member that holds a run of bytes, for showing one write to a big value.
 */
struct value_part {
    const struct value_type *type; /* lasts as long as the whole's */
    uint64_t offset;
    uint64_t size;
};

/* Appends the way to it, such as "[3].count", to `path`. It may be the whole, with no path. */
struct value_part value_find_part(const struct value_type *type, uint64_t offset, uint64_t size,
                                  struct buffer *path);

/* `new OP CONSTANT` or `old OP CONSTANT`. */
struct value_condition;

MUST_USE struct pevkit_error *value_condition_parse(const char *text,
                                                    struct value_condition **condition);
void value_condition_destroy(struct value_condition *condition);
DEFINE_AUTO_POINTER(value_condition)

/* Refuses a type that cannot be compared with the constant. An array's elements stand for it. */
MUST_USE struct pevkit_error *value_condition_check(const struct value_condition *condition,
                                                    const struct value_type *type);

/* For an array, whether it holds for some element that changed. */
bool value_condition_holds(const struct value_condition *condition, const struct value_type *type,
                           const void *old_bytes, const void *new_bytes);
