#include "export/trace_format.h"

#include "base/text.h"
#include <ctype.h>

DEFINE_LAZY_LIBRARY(libtraceevent, LIBTRACEEVENT_FUNCTIONS, "libtraceevent.so.1")

enum {
    LONGEST_FORMAT = 32 * 1024,
    MOST_FIELDS = 256,
    DEEPEST_NESTING = 32
};

#define PRINT_LINE "\nprint fmt: "
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* TYPE NAME or TYPE NAME[LENGTH], where the type may hold "[]" and "*". */
static bool is_declaration(const char *text)
{
    const char *bracket = strrchr(text, '[');
    bool is_array = text_ends_with(text, "]");
    const char *end = is_array ? bracket : text + strlen(text);
    if (!end || end == text || !isalnum((uint8_t)end[-1]) || isdigit((uint8_t)text[0]) ||
        !strchr(WORD_CHARACTERS, text[0]) || !memchr(text, ' ', (size_t)(end - text)))
        return false;
    for (const char *next = text; next < end; next++) {
        if (text_starts_with(next, "[] "))
            next += 2;
        else if (!strchr(WORD_CHARACTERS " *", *next))
            return false;
    }
    return !is_array || end[1 + strspn(end + 1, WORD_CHARACTERS " +")] == ']';
}

/* Writes the fields out afresh, so that the parser sees only lines of the usual shape. */
static bool rewrite_fields(const char *format, const char *end, struct buffer *clean)
{
    buffer_append_text(clean,
                       "name: event\nID: 0\nformat:\n"
                       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
    size_t count = 0;
    for (const char *line = format; (line = strstr(line, "\n\tfield:")) && line < end; line++) {
        char declaration[128];
        char offset[6];
        char size[6];
        char sign[2] = "0";
        if (sscanf(line, " field:%127[^;\n]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01]",
                   declaration, offset, size, sign) < 3 ||
            !is_declaration(declaration) || ++count > MOST_FIELDS)
            return false;
        if (!strstr(declaration, " common_"))
            buffer_append_format(clean, "\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n",
                                 declaration, offset, size, sign);
    }
    return count > 0;
}

static bool is_known_call(const char *word, size_t length)
{
    static const char *const calls[] = {"__get_str", "__print_flags", "__print_symbolic"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strlen(calls[i]) == length && text_starts_with(word, calls[i]))
            return true;
    return false;
}

/* No division, indexing, deep nesting or call of a helper that reads memory. */
static bool has_plain_arguments(const char *text)
{
    int depth = 0;
    while (*text && *text != '\n') {
        size_t word = strspn(text, WORD_CHARACTERS);
        if (*text == '"') {
            text += 1 + strcspn(text + 1, "\"\\\n");
            if (*text != '"')
                return false;
        } else if (word ? text[word + strspn(text + word, " ")] == '(' && !is_known_call(text, word)
                        : !strchr(" ,(){}?:&|<>=!+-*~", *text)) {
            return false;
        }
        depth += (*text == '(') - (*text == ')');
        if (depth < 0 || depth > DEEPEST_NESTING)
            return false;
        text += word ?: 1;
    }
    return depth == 0;
}

/* Numbers and strings, in narrow columns. The kernel's %p extensions read memory. */
static bool has_plain_conversions(const char *format)
{
    while ((format = strchr(format, '%'))) {
        format += 1 + strspn(format + 1, "#-");
        size_t digits = strspn(format, "0123456789");
        format += digits + strspn(format + digits, "hlLz");
        if (digits > 3 || !*format || !strchr("%diuxXosp", *format) ||
            (format[0] == 'p' && isalnum((uint8_t)format[1])))
            return false;
        format++;
    }
    return true;
}

static bool parses(struct tep_handle *handle, struct buffer *format, struct tep_event **event)
{
    const char *text = buffer_text(format);
    return libtraceevent.tep_parse_format(handle, event, text, strlen(text), "pevkit") == 0;
}

struct pevkit_error *trace_format_parse(struct tep_handle *handle, const char *format,
                                        struct tep_event **event, bool *printable)
{
    const char *print_line = strstr(format, PRINT_LINE);
    AUTO(buffer) struct buffer clean = {0};
    if (!print_line || strlen(format) > LONGEST_FORMAT ||
        !rewrite_fields(format, print_line, &clean))
        return error_new(PEVKIT_ERROR_FORMAT, "its format is damaged or longer than 32 KB");
    size_t fields_size = clean.size;
    buffer_append_text(&clean, print_line);
    *printable = has_plain_arguments(print_line + strlen(PRINT_LINE)) &&
                 parses(handle, &clean, event) &&
                 !((unsigned)(*event)->flags & TEP_EVENT_FL_FAILED) && (*event)->print_fmt.format &&
                 has_plain_conversions((*event)->print_fmt.format);
    if (*printable)
        return NULL;
    clean.size = fields_size;
    buffer_append_text(&clean, PRINT_LINE "\"\"\n");
    if (parses(handle, &clean, event))
        return NULL;
    TRY(buffer_status(&clean));
    return error_new(PEVKIT_ERROR_FORMAT, "its format is damaged");
}
