#include "event/scanner.h"

#include "base/text.h"
#include <ctype.h>

enum {
    CONTEXT_BYTES = 60
};

void scanner_deinit(struct scanner *scanner)
{
    arena_deinit(&scanner->words);
    name_list_deinit(&scanner->cores);
    close_and_forget(&scanner->tracefs);
}

void scanner_skip_spaces(struct scanner *scanner)
{
    while (isspace((uint8_t)*scanner->position))
        scanner->position++;
}

bool scanner_accept(struct scanner *scanner, const char *expected)
{
    if (!text_starts_with(scanner->position, expected))
        return false;
    scanner->position += strlen(expected);
    return true;
}

size_t scanner_span(const char *text, const char *stops)
{
    size_t length = 0;
    while (!strchr(stops, text[length]) && !isspace((uint8_t)text[length]))
        length++;
    return length;
}

struct pevkit_error *scanner_word(struct scanner *scanner, const char *stops, struct word *word)
{
    const char *start = scanner->position;
    bool quoted = *start == '\'' || *start == '"';
    const char *end = quoted ? strchr(start + 1, *start) : start + scanner_span(start, stops);
    if (!end)
        return scanner_syntax_error(scanner, start, "this quote is never closed");
    word->start = start;
    word->text = arena_copy(&scanner->words, start + quoted, (size_t)(end - start) - quoted);
    TRY_ALLOC(word->text);
    scanner->position = end + quoted;
    return NULL;
}

static void append_escaped_part(struct buffer *line, const char *start, size_t length)
{
    char part[CONTEXT_BYTES + 1];
    snprintf(part, sizeof part, "%.*s", (int)length, start);
    text_append_escaped(line, part);
}

struct pevkit_error *scanner_point(const struct scanner *scanner, const char *place,
                                   struct pevkit_error *error)
{
    AUTO(buffer) struct buffer line = {0};
    size_t before = MINIMUM((size_t)(place - scanner->text), CONTEXT_BYTES);
    size_t after = strnlen(place, CONTEXT_BYTES);
    buffer_append_text(&line, place - before == scanner->text ? "" : "...");
    append_escaped_part(&line, place - before, before);
    int column = 0;
    for (size_t i = 0; i < line.size; i++)
        column += (line.bytes[i] & 0xc0) != 0x80;
    append_escaped_part(&line, place, after);
    buffer_append_text(&line, place[after] ? "..." : "");
    const char *remedy = pevkit_error_remedy(error);
    return error_with_remedy(error, "%s\n%*s^%s%s", buffer_text(&line), column, "",
                             remedy ? "\n" : "", remedy ? remedy : "");
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->typed);
    size_t tolerance = MINIMUM((length + 2) / 3, 4);
    size_t distance = text_distance(suggestion->typed, name);
    if (distance > tolerance || (suggestion->nearest[0] && distance >= suggestion->distance))
        return;
    suggestion->distance = distance;
    snprintf(suggestion->nearest, sizeof suggestion->nearest, "%s", name);
}

struct pevkit_error *scanner_suggest(const struct scanner *scanner, const char *place,
                                     const struct suggestion *suggestion, const char *otherwise,
                                     struct pevkit_error *error)
{
    return scanner_point(scanner, place,
                         suggestion->nearest[0]
                             ? error_with_remedy(error, "Did you mean '%s'?", suggestion->nearest)
                             : error_with_remedy(error, "%s", otherwise));
}
