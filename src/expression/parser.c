#include "base/number.h"
#include "base/text.h"
#include "expression/go.h"
#include <ctype.h>

enum {
    LONGEST_EXPRESSION = 4096
};

struct parser {
    const char *next;
    struct expression *expression;
};

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_' || character == '$' ||
           (uint8_t)character >= 0x80;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (is_word_character(text[length]))
        length++;
    return length;
}

static void skip_spaces(struct parser *parser)
{
    while (isspace((uint8_t)*parser->next))
        parser->next++;
}

static bool accept(struct parser *parser, const char *token)
{
    skip_spaces(parser);
    bool found = text_starts_with(parser->next, token);
    parser->next += found ? strlen(token) : 0;
    return found;
}

static struct pevkit_error *expected(const struct parser *parser, const char *what)
{
    struct pevkit_error *error =
        *parser->next ? error_new(PEVKIT_ERROR_USAGE, "expected %s at '%s'", what, parser->next)
                      : error_new(PEVKIT_ERROR_USAGE, "expected %s at the end", what);
    return error_with_remedy(error, "Write NAME, a.b, table[3], ptr->field, *ptr, ns::name, "
                                    "libfoo.so:NAME, file.c:NAME or ADDRESS/LENGTH.");
}

static struct pevkit_error *take_text(struct parser *parser, size_t length, const char *what,
                                      const char **text)
{
    if (length == 0)
        return expected(parser, what);
    TRY_ALLOC(*text = arena_copy(&parser->expression->storage, parser->next, length));
    parser->next += length;
    return NULL;
}

static struct pevkit_error *take_number(struct parser *parser,
                                        bool (*parse)(const char *, uint64_t *), const char *what,
                                        uint64_t *number)
{
    skip_spaces(parser);
    struct parser start = *parser;
    const char *word = "";
    TRY(take_text(parser, word_length(parser->next), what, &word));
    return parse(word, number) ? NULL : expected(&start, what);
}

/* What comes before the first colon that is not half of "::". */
static size_t qualifier_length(const char *text)
{
    size_t length = strcspn(text, ":");
    return text[length] == ':' && text[length + 1] != ':' ? length : 0;
}

/* A compiler's suffix, such as ".0" or ".isra.0", ends in a number, which no member does. */
static size_t suffix_length(const char *text)
{
    size_t length = 0;
    for (size_t at = 0; text[at] == '.' && is_word_character(text[at + 1]);) {
        bool is_number = isdigit((uint8_t)text[at + 1]);
        at += 1 + word_length(text + at + 1);
        length = is_number ? at : length;
    }
    return length;
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    for (size_t depth = 0; text[length]; length++) {
        if (text[length] == '<')
            depth++;
        else if (depth > 0)
            depth -= text[length] == '>';
        else if (text_starts_with(text + length, "::"))
            length += text[length + 2] == '~' ? 2 : 1;
        else if (!is_word_character(text[length]))
            break;
    }
    return length ? length + suffix_length(text + length) : 0;
}

static struct pevkit_error *parse_root(struct parser *parser)
{
    struct expression *expression = parser->expression;
    size_t length = qualifier_length(parser->next);
    while (length > 0 && isspace((uint8_t)parser->next[length - 1]))
        length--;
    if (length > 0) {
        TRY(take_text(parser, length, "a file", &expression->qualifier));
        accept(parser, ":");
        skip_spaces(parser);
    } else if (isdigit((uint8_t)*parser->next)) {
        return take_number(parser, number_parse, "an address", &expression->address);
    }
    return take_text(parser, go_name_length(parser->next) ?: name_length(parser->next), "a name",
                     &expression->name);
}

static struct pevkit_error *add_step(struct parser *parser, struct step step)
{
    return vector_push(&parser->expression->steps, step);
}

static struct pevkit_error *parse_postfixes(struct parser *parser)
{
    for (;;) {
        struct step step = {.kind = STEP_MEMBER};
        bool is_arrow = accept(parser, "->");
        if (is_arrow)
            TRY(add_step(parser, (struct step){.kind = STEP_POINTER}));
        if (is_arrow || accept(parser, ".")) {
            skip_spaces(parser);
            TRY(take_text(parser, word_length(parser->next), "a member", &step.member));
        } else if (accept(parser, "[")) {
            step.kind = STEP_INDEX;
            TRY(take_number(parser, number_parse, "an index of 0 or more", &step.index));
            if (!accept(parser, "]"))
                return expected(parser, "']'");
        } else {
            return NULL;
        }
        TRY(add_step(parser, step));
    }
}

static struct pevkit_error *parse_unary(struct parser *parser)
{
    if (accept(parser, "*")) {
        TRY(parse_unary(parser));
        return add_step(parser, (struct step){.kind = STEP_POINTER});
    }
    if (accept(parser, "(")) {
        TRY(parse_unary(parser));
        if (!accept(parser, ")"))
            return expected(parser, "')'");
    } else {
        TRY(parse_root(parser));
    }
    return parse_postfixes(parser);
}

static struct pevkit_error *parse_whole(struct parser *parser)
{
    struct expression *expression = parser->expression;
    TRY(parse_unary(parser));
    if (accept(parser, "/")) {
        TRY(take_number(parser, number_parse_size, "a length", &expression->length));
        if (expression->length == 0)
            return error_new(PEVKIT_ERROR_USAGE, "the length is 0");
    }
    skip_spaces(parser);
    if (*parser->next)
        return expected(parser, "'.', '->', '[' or '/'");
    if (expression_needs_no_objects(expression) && expression->steps.count > 0)
        return error_new(PEVKIT_ERROR_USAGE, "%s has no type, so nothing can be selected from it",
                         expression->name ? "a kernel symbol" : "an address");
    return NULL;
}

struct pevkit_error *expression_parse(const char *text, struct expression **expression)
{
    if (strlen(text) > LONGEST_EXPRESSION)
        return error_new(PEVKIT_ERROR_LIMIT, "it is longer than %d bytes", LONGEST_EXPRESSION);
    AUTO(expression) struct expression *parsed = calloc(1, sizeof *parsed);
    TRY_ALLOC(parsed);
    TRY(parse_whole(&(struct parser){text, parsed}));
    *expression = TAKE(parsed);
    return NULL;
}

void expression_destroy(struct expression *expression)
{
    if (!expression)
        return;
    vector_deinit(&expression->steps);
    arena_deinit(&expression->storage);
    free(expression);
}

bool expression_follows_pointers(const struct expression *expression)
{
    vector_for_each(step, &expression->steps)
        if (step->kind == STEP_POINTER)
            return true;
    return false;
}

bool expression_needs_no_objects(const struct expression *expression)
{
    return !expression->name ||
           (expression->qualifier && text_equal(expression->qualifier, KERNEL_QUALIFIER));
}
