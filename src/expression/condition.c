#include "base/number.h"
#include "base/text.h"
#include "expression/value_type.h"
#include <ctype.h>
#include <math.h>
#include <strings.h>

enum order {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    IS_UNORDERED = 8
};

enum constant_kind {
    CONSTANT_INTEGER,
    CONSTANT_FLOAT,
    CONSTANT_STRING,
    CONSTANT_NAME
};

struct value_condition {
    bool is_about_old;
    unsigned accepted_orders;
    enum constant_kind kind;
    __int128 integer;
    long double real;
    char text[]; /* the constant, without a string's quotes */
};

static const char *skip_spaces(const char *text)
{
    while (isspace((uint8_t)*text))
        text++;
    return text;
}

static unsigned take_operator(const char **text)
{
    static const struct {
        const char *spelling;
        unsigned orders;
    } operators[] = {{"==", IS_EQUAL},
                     {"!=", IS_LESS | IS_GREATER | IS_UNORDERED},
                     {"<=", IS_LESS | IS_EQUAL},
                     {">=", IS_GREATER | IS_EQUAL},
                     {"<", IS_LESS},
                     {">", IS_GREATER}};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (text_starts_with(*text, operators[i].spelling)) {
            *text = skip_spaces(*text + strlen(operators[i].spelling));
            return operators[i].orders;
        }
    }
    return 0;
}

static bool parse_integer(const char *text, __int128 *value)
{
    uint64_t magnitude = text_equal(text, "true");
    if (strlen(text) == 3 && text[0] == '\'' && text[2] == '\'')
        magnitude = (uint8_t)text[1];
    else if (!magnitude && !text_equal(text, "false") && !text_equal(text, "NULL") &&
             !text_equal(text, "nullptr") && !number_parse(text + (*text == '-'), &magnitude))
        return false;
    *value = *text == '-' ? -(__int128)magnitude : magnitude;
    return true;
}

static bool parse_constant(struct value_condition *condition)
{
    char *text = condition->text;
    size_t length = strlen(text);
    if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
        condition->kind = CONSTANT_STRING;
        memmove(text, text + 1, length - 2);
        text[length - 2] = '\0';
        return true;
    }
    if (parse_integer(text, &condition->integer)) {
        condition->real = (long double)condition->integer;
        return true;
    }
    char *end;
    condition->real = strtold(text, &end);
    condition->kind = *end ? CONSTANT_NAME : CONSTANT_FLOAT;
    return length > 0 &&
           (!*end || ((isalpha((uint8_t)*text) || *text == '_') && !strchr(text, ' ')));
}

struct pevkit_error *value_condition_parse(const char *text, struct value_condition **condition)
{
    AUTO(value_condition)
    struct value_condition *parsed = calloc(1, sizeof *parsed + strlen(text) + 1);
    TRY_ALLOC(parsed);
    const char *next = skip_spaces(text);
    parsed->is_about_old = strncasecmp(next, "old", 3) == 0;
    if (parsed->is_about_old || strncasecmp(next, "new", 3) == 0) {
        next = skip_spaces(next + 3);
        parsed->accepted_orders = take_operator(&next);
    }
    size_t length = strlen(next);
    while (length > 0 && isspace((uint8_t)next[length - 1]))
        length--;
    snprintf(parsed->text, length + 1, "%s", next);
    if (!parsed->accepted_orders || !parse_constant(parsed))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "cannot read the condition '%s'", text),
            "Write 'new' or 'old', one of == != < <= > >=, and a constant: 'new < 0'.");
    *condition = TAKE(parsed);
    return NULL;
}

void value_condition_destroy(struct value_condition *condition)
{
    free(condition);
}

/* Looks through wrappers such as std::atomic. */
static const struct value_type *unwrap(const struct value_type *type)
{
    while (type->members.count == 1 && type->members.items[0].offset == 0)
        type = type->members.items[0].type;
    return type;
}

static bool compares_elements(const struct value_condition *condition,
                              const struct value_type *type)
{
    return type->element && !(type->element->is_character && condition->kind == CONSTANT_STRING);
}

static const struct enumerator *find_enumerator(const struct value_type *type, const char *name)
{
    const char *qualifier_end = strrchr(name, ':');
    vector_for_each(enumerator, &type->enumerators)
        if (text_equal(enumerator->name, qualifier_end ? qualifier_end + 1 : name))
            return enumerator;
    return NULL;
}

struct pevkit_error *value_condition_check(const struct value_condition *condition,
                                           const struct value_type *type)
{
    const char *name = type->name ? type->name : "memory without a type";
    for (type = unwrap(type); compares_elements(condition, type);)
        type = unwrap(type->element);
    if (type->kind == VALUE_BYTES || type->kind == VALUE_STRUCT)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "%s cannot be compared with a constant", name),
            "Watch a number, a pointer or a string inside it.");
    if (condition->kind == CONSTANT_STRING && !type->element)
        return error_new(PEVKIT_ERROR_USAGE, "%s cannot be compared with a string", name);
    if (condition->kind == CONSTANT_NAME && !find_enumerator(type, condition->text))
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not a value of %s", condition->text, name);
    if (condition->real < 0 && type->kind != VALUE_FLOAT && !type->is_signed)
        return error_new(PEVKIT_ERROR_USAGE, "%s is never negative, as %s is", name,
                         condition->text);
    if (condition->kind == CONSTANT_INTEGER && condition->integer == 0 &&
        condition->accepted_orders == IS_LESS && type->kind != VALUE_FLOAT && !type->is_signed)
        return error_new(PEVKIT_ERROR_USAGE, "%s is never negative", name);
    return NULL;
}

static enum order order_of(int comparison)
{
    return comparison < 0 ? IS_LESS : comparison > 0 ? IS_GREATER : IS_EQUAL;
}

static enum order compare_reals(long double value, long double constant)
{
    return isunordered(value, constant) ? IS_UNORDERED : order_of(COMPARE(value, constant));
}

static enum order compare(const struct value_condition *condition, const struct value_type *type,
                          const char *bytes)
{
    if (type->element) {
        int comparison = strncmp(bytes, condition->text, type->size);
        return order_of(comparison == 0 && strlen(condition->text) > type->size ? -1 : comparison);
    }
    if (type->kind == VALUE_FLOAT) /* 0.1 means the nearest number that the type can hold */
        return compare_reals(value_float(type, bytes),
                             type->size == sizeof(float)    ? (float)condition->real
                             : type->size == sizeof(double) ? (double)condition->real
                                                            : condition->real);
    __int128 value = value_integer(type, bytes);
    if (!type->is_signed && value < 0)
        return IS_GREATER;
    if (condition->kind == CONSTANT_FLOAT)
        return compare_reals((long double)value, condition->real);
    __int128 constant = condition->integer;
    if (condition->kind == CONSTANT_NAME) {
        uint64_t bits = find_enumerator(type, condition->text)->value;
        constant = type->is_signed ? (__int128)(int64_t)bits : (__int128)bits;
    }
    return order_of(COMPARE(value, constant));
}

bool value_condition_holds(const struct value_condition *condition, const struct value_type *type,
                           const void *old_bytes, const void *new_bytes)
{
    type = unwrap(type);
    if (!compares_elements(condition, type))
        return compare(condition, type, condition->is_about_old ? old_bytes : new_bytes) &
               condition->accepted_orders;
    for (uint64_t offset = 0; offset < type->size; offset += type->element->size) {
        const char *old_element = (const char *)old_bytes + offset;
        const char *new_element = (const char *)new_bytes + offset;
        if (!value_equal(type->element, old_element, new_element) &&
            value_condition_holds(condition, type->element, old_element, new_element))
            return true;
    }
    return false;
}
