#include "export/trace_format.h"

#include "base/text.h"
#include "export/trace_arguments.h"
#include <ctype.h>

DEFINE_LAZY_LIBRARY(libtraceevent, LIBTRACEEVENT_FUNCTIONS, "libtraceevent.so.1")

enum {
    LONGEST_FORMAT = 32 * 1024,
    MOST_FIELDS = 256
};

#define TYPE_FIELD "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
#define PRINT_LINE "\nprint fmt: "

/* Keeps only the name and what decoding needs of the type: the size is given separately. */
static bool rewrite_declaration(char *declaration, const char *size, struct buffer *clean)
{
    char *bracket = text_ends_with(declaration, "]") ? strchr(declaration, '[') : NULL;
    if (bracket)
        *bracket = '\0';
    const char *name = declaration + strlen(declaration);
    while (name > declaration && strchr(WORD_CHARACTERS, name[-1]))
        name--;
    if (!*name || isdigit((uint8_t)*name))
        return false;
    bool is_pointer = strchr(declaration, '*') != NULL;
    bool is_text = !is_pointer && memmem(declaration, (size_t)(name - declaration), "char", 4);
    const char *element = is_text ? "char" : "u8";
    if (text_starts_with(declaration, "__data_loc ") || text_starts_with(declaration, "__rel_loc "))
        buffer_append_format(clean, "%.*s %s[] %s", (int)strcspn(declaration, " "), declaration,
                             element, name);
    else if (bracket)
        buffer_append_format(clean, "%s %s[%s]", element, name, size);
    else
        buffer_append_format(clean, "%s %s", is_pointer ? "void *" : "int", name);
    return !text_equal(name, "__attribute__");
}

/* Writes the fields out afresh, so that the parser sees only lines of the usual shape. */
static bool rewrite_fields(const char *format, const char *end, struct buffer *clean)
{
    size_t count = 0;
    for (const char *line = format; (line = strstr(line, "\n\tfield:")) && line < end; line++) {
        char declaration[128];
        char offset[6];
        char size[6];
        char sign[2] = "0";
        if (sscanf(line, " field:%127[^;\n]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01]",
                   declaration, offset, size, sign) < 3 ||
            ++count > MOST_FIELDS)
            return false;
        if (strstr(declaration, " common_"))
            continue;
        buffer_append_text(clean, "\tfield:");
        if (!rewrite_declaration(declaration, size, clean))
            return false;
        buffer_append_format(clean, ";\toffset:%s;\tsize:%s;\tsigned:%s;\n", offset, size, sign);
    }
    return count > 0;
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

/* Gives the fields an id and a print line, and parses them into the handle. */
static struct tep_event *parse(struct tep_handle *handle, int id, const char *fields,
                               const char *print_line)
{
    AUTO_FREE char *text =
        text_format("name: event\nID: %d\nformat:\n" TYPE_FIELD "\n%s" PRINT_LINE "%.*s\n", id,
                    fields, (int)strcspn(print_line, "\n"), print_line);
    struct tep_event *event = NULL;
    if (!text || libtraceevent.tep_parse_format(handle, &event, text, strlen(text), "pevkit") != 0)
        return NULL;
    return (unsigned)event->flags & TEP_EVENT_FL_FAILED ? NULL : event;
}

struct pevkit_error *trace_format_parse(struct tep_handle *handle, const char *format,
                                        struct tep_event **event, bool *printable)
{
    const char *print_line = strstr(format, PRINT_LINE);
    AUTO(buffer) struct buffer fields = {0};
    if (!print_line || strlen(format) > LONGEST_FORMAT ||
        !rewrite_fields(format, print_line, &fields) ||
        !(*event = parse(handle, 1, buffer_text(&fields), "\"\"")))
        return error_new(PEVKIT_ERROR_FORMAT, "its format is damaged, or over 32 KB or 256 fields");
    print_line += strlen(PRINT_LINE);
    const struct tep_event *whole = trace_arguments_are_plain(print_line, *event)
                                        ? parse(handle, 0, buffer_text(&fields), print_line)
                                        : NULL;
    *printable = whole && whole->print_fmt.format && has_plain_conversions(whole->print_fmt.format);
    return buffer_status(&fields);
}
