#include "base/text.h"
#include "expression/value_type.h"
#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    MOST_SCALARS = 32, /* in one value */
    MOST_BYTES = 64,
    MOST_CHARACTERS = 256
};

#define CUT_MARK "..."

static void append_integer(__int128 value, bool is_signed, struct buffer *text)
{
    bool is_negative = is_signed && value < 0;
    unsigned __int128 rest = is_negative ? -(unsigned __int128)value : (unsigned __int128)value;
    char digits[40];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + rest % 10);
    while (rest /= 10);
    buffer_append_text(text, is_negative ? "-" : "");
    buffer_append(text, digits + first, sizeof digits - first);
}

/* With the fewest digits that still read back as the same number. */
static void append_float(const struct value_type *type, const void *bytes, struct buffer *text)
{
    long double value = value_float(type, bytes);
    char digits[64];
    for (int precision = FLT_DIG; precision <= LDBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*Lg", precision, value);
        long double read = type->size == sizeof(float)    ? strtof(digits, NULL)
                           : type->size == sizeof(double) ? strtod(digits, NULL)
                                                          : strtold(digits, NULL);
        if (read == value)
            break;
    }
    buffer_append_text(text, digits);
}

static void append_bytes(const uint8_t *bytes, uint64_t size, struct buffer *text)
{
    for (uint64_t i = 0; i < MINIMUM(size, MOST_BYTES); i++)
        buffer_append_format(text, i ? " %02x" : "%02x", bytes[i]);
    buffer_append_text(text, size > MOST_BYTES ? " " CUT_MARK : "");
}

static bool is_string(const struct value_type *type)
{
    return type->element && type->element->is_character;
}

struct string {
    char text[MOST_CHARACTERS + sizeof CUT_MARK];
};

static struct string string_of(const struct value_type *type, const char *bytes)
{
    struct string string = {0};
    size_t length = strnlen(bytes, MINIMUM(type->size, MOST_CHARACTERS + 1));
    snprintf(string.text, sizeof string.text, "%.*s%s", (int)MINIMUM(length, MOST_CHARACTERS),
             bytes, length > MOST_CHARACTERS ? CUT_MARK : "");
    return string;
}

static void append_scalar(const struct value_type *type, const void *bytes, struct buffer *text)
{
    if (type->kind == VALUE_BYTES) {
        append_bytes(bytes, type->size, text);
    } else if (type->kind == VALUE_FLOAT) {
        append_float(type, bytes, text);
    } else {
        __int128 value = value_integer(type, bytes);
        const char *name = value_enumerator_name(type, value);
        if (name)
            text_append_escaped(text, name);
        else if (type->kind == VALUE_POINTER)
            buffer_append_format(text, "0x%" PRIx64, (uint64_t)value);
        else if (type->kind == VALUE_BOOLEAN && (value == 0 || value == 1))
            buffer_append_text(text, value ? "true" : "false");
        else
            append_integer(value, type->is_signed, text);
    }
}

static bool is_compound(const struct value_type *type)
{
    return type->kind == VALUE_STRUCT || (type->kind == VALUE_ARRAY && !is_string(type));
}

/* Members and elements alike; false past the last. */
static bool get_child(const struct value_type *type, uint64_t index, struct value_member *child)
{
    if (type->element)
        *child = (struct value_member){NULL, index * type->element->size, type->element};
    else if (index < type->members.count)
        *child = type->members.items[index];
    return type->element ? child->offset < type->size : index < type->members.count;
}

static void append_value(const struct value_type *type, const char *bytes, int *budget,
                         struct buffer *text)
{
    *budget -= !is_compound(type) || (!type->element && type->members.count == 0);
    if (is_string(type)) {
        buffer_append_text(text, "\"");
        text_append_escaped(text, string_of(type, bytes).text);
        buffer_append_text(text, "\"");
        return;
    }
    if (!is_compound(type)) {
        append_scalar(type, bytes, text);
        return;
    }
    buffer_append_text(text, "{");
    struct value_member child;
    for (uint64_t i = 0; get_child(type, i, &child); i++) {
        buffer_append_text(text, i ? ", " : "");
        if (*budget <= 0) {
            buffer_append_text(text, CUT_MARK);
            break;
        }
        if (child.name) {
            text_append_escaped(text, child.name);
            buffer_append_text(text, " = ");
        }
        append_value(child.type, bytes + child.offset, budget, text);
    }
    buffer_append_text(text, "}");
}

void value_append_text(const struct value_type *type, const void *bytes, struct buffer *text)
{
    append_value(type, bytes, &(int){MOST_SCALARS}, text);
}

static json_t *scalar_to_json(const struct value_type *type, const void *bytes)
{
    if (type->kind == VALUE_INTEGER || type->kind == VALUE_BOOLEAN) {
        __int128 value = value_integer(type, bytes);
        if (type->kind == VALUE_BOOLEAN && (value == 0 || value == 1))
            return json_boolean(value);
        bool fits = value <= INT64_MAX && value >= (type->is_signed ? INT64_MIN : 0);
        if (fits && !value_enumerator_name(type, value))
            return json_integer((json_int_t)value);
    }
    if (type->kind == VALUE_FLOAT && isfinite((double)value_float(type, bytes)))
        return json_real((double)value_float(type, bytes));
    AUTO(buffer) struct buffer text = {0};
    append_scalar(type, bytes, &text);
    return text.failed ? NULL : json_text(buffer_text(&text));
}

static json_t *to_json(const struct value_type *type, const char *bytes, int *budget)
{
    *budget -= !is_compound(type) || (!type->element && type->members.count == 0);
    if (!is_compound(type))
        return is_string(type) ? json_text(string_of(type, bytes).text)
                               : scalar_to_json(type, bytes);
    json_t *whole = type->element ? json_array() : json_object();
    struct value_member child;
    bool is_cut = false;
    for (uint64_t i = 0; whole && !is_cut && get_child(type, i, &child); i++) {
        is_cut = *budget <= 0;
        json_t *part =
            is_cut ? json_string(CUT_MARK) : to_json(child.type, bytes + child.offset, budget);
        json_t *key = json_text(is_cut ? CUT_MARK : child.name ? child.name : "");
        bool is_merged = !is_cut && !child.name && json_is_object(part);
        if (type->element ? json_array_append_new(whole, part)
            : is_merged   ? json_object_update_new(whole, part)
                          : json_object_set_new(whole, json_string_value(key), part))
            json_decref(TAKE(whole));
        json_decref(key);
    }
    return whole;
}

json_t *value_to_json(const struct value_type *type, const void *bytes)
{
    return to_json(type, bytes, &(int){MOST_SCALARS});
}
