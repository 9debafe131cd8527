#include "expression/go.h"

#include "base/text.h"
#include <ctype.h>

enum {
    /* A variable is `package.name`, and a package may end in a version, as `yaml.v3` does. */
    MOST_JOINED_TO_A_VARIABLE = 2,
    LONGEST_STACK_CHECK = 48
};

bool go_built(const struct object *object)
{
    return object_find_section(object, ".go.buildinfo") ||
           object_find_section(object, ".note.go.buildid");
}

static bool is_letter(char character)
{
    return isalpha((uint8_t)character) || character == '_' || (uint8_t)character >= 0x80;
}

static bool is_path_character(const char *text)
{
    return is_letter(*text) || isdigit((uint8_t)*text) ||
           (*text && strchr("./~%-", *text) && !text_starts_with(text, "->"));
}

/* Of a receiver in parentheses or of type arguments in brackets; 0 if it is not closed. */
static size_t group_length(const char *text)
{
    size_t depth = 0;
    for (size_t at = 0; text[at]; at++) {
        depth += text[at] == '(' || text[at] == '[';
        if ((text[at] == ')' || text[at] == ']') && --depth == 0)
            return at + 1;
    }
    return 0;
}

size_t go_name_length(const char *text)
{
    if (!is_letter(*text))
        return 0;
    size_t length = 0;
    size_t last_element = 0;
    bool has_group = false;
    for (size_t step = 1; step; length += step) {
        const char *next = text + length;
        if (text_starts_with(next, "[...") || text_starts_with(next, "[go.") ||
            (*next == '(' && next[-1] == '.')) {
            step = group_length(next);
            has_group |= step > 0;
        } else {
            step = is_path_character(next);
            last_element = *next == '/' && is_letter(next[1]) ? length : last_element;
        }
    }
    if (has_group)
        return length;
    const char *end = last_element ? memchr(text + last_element, '.', length - last_element) : NULL;
    if (!end)
        return 0;
    for (end++; is_letter(*end) || isdigit((uint8_t)*end);)
        end++;
    return (size_t)(end - text);
}

static void append_plainly(const char *name, struct buffer *plain)
{
    while (*name && !text_equal(name, ".abi0")) {
        size_t skipped = *name == '[' ? group_length(name) : strspn(name, "(*)");
        size_t dot = text_starts_with(name, "%2e") ? 3 : text_starts_with(name, "::") ? 2 : 0;
        if (!skipped)
            buffer_append(plain, dot ? "." : name, 1);
        name += skipped ?: dot ?: 1;
    }
}

enum name_match go_name_match(const char *symbol, const char *name)
{
    if (text_equal(symbol, name))
        return MATCH_WHOLE;
    size_t last = strlen(name);
    while (last > 0 && !strchr(".:", name[last - 1]))
        last--;
    if (!strchr(name, '[') && !strstr(symbol, name + last))
        return MATCH_NONE;
    AUTO(buffer) struct buffer own = {0};
    AUTO(buffer) struct buffer wanted = {0};
    append_plainly(symbol, &own);
    append_plainly(name, &wanted);
    if (own.failed || wanted.failed || !text_ends_with(buffer_text(&own), buffer_text(&wanted)))
        return MATCH_NONE;
    /* Where the name is the whole of a path, it is a better match than the end of a longer one. */
    if (own.size == wanted.size)
        return strchr(name, '[') || strchr(name, '(') ? MATCH_INNER : MATCH_PATH;
    return strchr("./", own.bytes[own.size - wanted.size - 1]) ? MATCH_INNER : MATCH_NONE;
}

static bool has_variable(const struct expression_scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->object_count; i++) {
        struct symbol_walk walk = {.object = scope->objects[i].object};
        for (const struct symbol_entry *symbol; (symbol = symbol_walk_next(&walk));)
            if (!symbol_is_code(symbol) && (symbol->is_go || !strchr(name, '.')) &&
                symbol_match(symbol, name) != MATCH_NONE)
                return true;
    }
    return false;
}

static const char *join(const struct expression *expression, size_t count, struct buffer *name)
{
    name->size = 0;
    buffer_append_text(name, expression->name);
    for (size_t i = 0; i < count; i++)
        buffer_append_format(name, ".%s", expression->steps.items[i].member);
    return buffer_text(name);
}

static size_t count_joined(const struct expression *expression,
                           const struct expression_scope *scope, struct buffer *name)
{
    size_t members = 0;
    while (members < expression->steps.count &&
           expression->steps.items[members].kind == STEP_MEMBER)
        members++;
    if (scope->wants_code || members == 0)
        return members;
    for (size_t count = MINIMUM(members, MOST_JOINED_TO_A_VARIABLE) + 1; count-- > 0;)
        if (has_variable(scope, join(expression, count, name)))
            return count;
    return strpbrk(expression->name, ".:") ? 0 : 1;
}

struct pevkit_error *go_join_name(const struct expression *expression,
                                  const struct expression_scope *scope, struct buffer *name,
                                  struct expression *joined)
{
    *joined = *expression;
    bool has_go = false;
    for (size_t i = 0; i < scope->object_count; i++)
        has_go |= go_built(scope->objects[i].object);
    size_t count = has_go ? count_joined(expression, scope, name) : 0;
    if (count == 0)
        return NULL;
    joined->name = join(expression, count, name);
    joined->steps.items += count;
    joined->steps.count -= count;
    return buffer_status(name);
}

/* cmp 16(%r14) with %rsp or %r12, then jbe. */
static uint64_t check_length_x86_64(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 6 <= size; at++) {
        if ((code[at] != 0x49 && code[at] != 0x4d) || memcmp(code + at + 1, "\x3b\x66\x10", 3) != 0)
            continue;
        if (code[at + 4] == 0x76)
            return at + 6;
        return code[at + 4] == 0x0f && code[at + 5] == 0x86 ? at + 10 : 0;
    }
    return 0;
}

/* ldr x16, [x28, #16], a comparison, then b.ls. */
static uint64_t check_length_arm64(const uint8_t *code, size_t size)
{
    uint32_t word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, code + at, sizeof word);
        if (at == 0 && word != 0xf9400b90)
            break;
        if ((word & 0xff00001f) == 0x54000009)
            return at + sizeof word;
    }
    return 0;
}

uint64_t go_stack_check_length(const struct object *object, const GElf_Sym *function)
{
    struct cursor code = object_bytes_at(object, function->st_value,
                                         MINIMUM(function->st_size, LONGEST_STACK_CHECK));
    unsigned machine = object_header(object)->e_machine;
    return machine == EM_X86_64    ? check_length_x86_64(code.position, code.remaining)
           : machine == EM_AARCH64 ? check_length_arm64(code.position, code.remaining)
                                   : 0;
}
