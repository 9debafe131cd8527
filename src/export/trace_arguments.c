#include "export/trace_arguments.h"

#include "base/text.h"
#include <ctype.h>

enum {
    DEEPEST_NESTING = 32,
    MOST_OPERANDS = 1024
};

struct checker {
    const char *next;
    const struct tep_event *event;
    int depth;
    int operands;
    bool constant; /* inside a table of names, whose values are worked out while parsing */
};

static bool take(struct checker *checker, const char *token)
{
    checker->next += strspn(checker->next, " ");
    if (!text_starts_with(checker->next, token))
        return false;
    checker->next += strlen(token);
    return true;
}

static bool take_any(struct checker *checker, const char *const *tokens)
{
    while (*tokens && !take(checker, *tokens))
        tokens++;
    return *tokens != NULL;
}

static bool take_string(struct checker *checker)
{
    if (!take(checker, "\""))
        return false;
    checker->next += strcspn(checker->next, "\"\\\n");
    return take(checker, "\"");
}

static bool take_field(struct checker *checker, bool dynamic)
{
    size_t length = strspn(checker->next, WORD_CHARACTERS);
    for (const struct tep_format_field *field = checker->event->format.fields; field;
         field = field->next)
        if (strlen(field->name) == length && take(checker, field->name))
            return dynamic == ((field->flags & TEP_FIELD_IS_DYNAMIC) != 0);
    return false;
}

/* The rest of a cast, after its opening parenthesis. */
static bool take_cast(struct checker *checker)
{
    static const char *const types[] = {"long)",      "unsigned long)", "unsigned long long)",
                                        "long long)", "int)",           "unsigned int)",
                                        "unsigned)",  "void *)",        "gfp_t)",
                                        "u64)",       "u32)",           NULL};
    return take_any(checker, types);
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited. */
static bool take_expression(struct checker *checker);

static bool take_names(struct checker *checker)
{
    checker->constant = true;
    do
        if (!take(checker, ",") || !take(checker, "{") || !take_expression(checker) ||
            !take(checker, ",") || !take_string(checker) || !take(checker, "}"))
            return false;
    while (!take(checker, ")"));
    checker->constant = false;
    return true;
}

static bool take_operand(struct checker *checker)
{
    if (++checker->operands > MOST_OPERANDS)
        return false;
    if (take(checker, "("))
        return take_cast(checker) ? take_operand(checker)
                                  : take_expression(checker) && take(checker, ")");
    if (isdigit((uint8_t)*checker->next)) {
        checker->next += strspn(checker->next, WORD_CHARACTERS);
        return true;
    }
    if (checker->constant)
        return false;
    if (take(checker, "REC->"))
        return take_field(checker, false);
    if (take(checker, "__get_str("))
        return take_field(checker, true) && take(checker, ")");
    if (take(checker, "__print_symbolic("))
        return take_expression(checker) && take_names(checker);
    if (take(checker, "__print_flags("))
        return take_expression(checker) && take(checker, ",") && take_string(checker) &&
               take_names(checker);
    return take_string(checker);
}

static bool take_expression(struct checker *checker)
{
    static const char *const operators[] = {"<<", ">>", "==", "!=", "<=", ">=", "&&", "||",
                                            "&",  "|",  "+",  "-",  "<",  ">",  NULL};
    if (++checker->depth > DEEPEST_NESTING)
        return false;
    do
        if (!take_operand(checker))
            return false;
    while (take_any(checker, operators));
    if (!checker->constant && take(checker, "?") &&
        !(take_expression(checker) && take(checker, ":") && take_expression(checker)))
        return false;
    checker->depth--;
    return true;
}
/* NOLINTEND(misc-no-recursion) */

bool trace_arguments_are_plain(const char *line, const struct tep_event *event)
{
    struct checker checker = {.next = line, .event = event};
    if (!take_string(&checker))
        return false;
    while (take(&checker, ","))
        if (!take_expression(&checker))
            return false;
    return *checker.next == '\n' || *checker.next == '\0';
}
