#include "audit/ini_file.h"

#include "base/file.h"
#include "base/lazy_library.h"
#include "base/text.h"
#include <ctype.h>
#include <ini.h>
#include <pthread.h>

#define INIH_NAMES(X) X(ini_parse_string) X(ini_max_line) X(ini_allow_inline_comments)
DECLARE_LAZY_LIBRARY(inih, INIH_NAMES)
DEFINE_LAZY_LIBRARY(inih, INIH_NAMES, "libinih.so.1")

enum {
    FILE_SIZE_LIMIT = 16 << 20,
    LONGEST_LINE = 16 << 10
};

struct reader {
    struct arena *storage;
    struct ini_line line;
    bool failed;
};

static char *keep(struct reader *reader, const char *text)
{
    char *copy = arena_copy(reader->storage, text, strlen(text));
    reader->failed |= !copy;
    return copy;
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    struct reader *reader = context;
    char *lowered = keep(reader, key);
    for (char *letter = lowered; letter && *letter; letter++)
        *letter = (char)tolower((uint8_t)*letter);
    reader->line.key = lowered;
    reader->line.value = keep(reader, value);
    return 1;
}

/* A shell's line may be long and may hold " ;". inih's settings are global, so put them back. */
static bool parse_pair(struct reader *reader, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int longest = *inih.ini_max_line;
    bool had_comments = *inih.ini_allow_inline_comments;
    *inih.ini_max_line = LONGEST_LINE + 3;
    *inih.ini_allow_inline_comments = false;
    int fault = inih.ini_parse_string(text, take_pair, reader);
    *inih.ini_max_line = longest;
    *inih.ini_allow_inline_comments = had_comments;
    pthread_mutex_unlock(&lock);
    return fault == 0;
}

/* inih reports no heading without keys and cuts long ones, and [event:BASE] is often both. */
static bool parse_heading(struct reader *reader, char *text)
{
    char *end = strchr(text, ']');
    if (!end)
        return false;
    while (isspace((uint8_t)end[-1]))
        end--;
    *end = 0;
    reader->line.section = keep(reader, text + 1 + strspn(text + 1, " \t"));
    return true;
}

/* An invisible character would turn a key that the user means into one that has no effect. */
static bool is_plain_name(const char *key)
{
    return *key && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_-.")];
}

struct pevkit_error *ini_file_read(int fd, const char *path, struct arena *storage,
                                   struct ini_lines *lines)
{
    if (fd < 0)
        return error_system(errno, "cannot open '%s'", path);
    TRY(inih_load());
    AUTO(buffer) struct buffer contents = {0};
    TRY(file_read_descriptor(fd, path, FILE_SIZE_LIMIT, &contents));
    if (strlen(buffer_text(&contents)) != contents.size)
        return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT, "'%s' is not plain text", path),
                                 "Save it as ASCII or UTF-8.");
    TRY(buffer_status(&contents));
    struct reader reader = {.storage = storage};
    char *rest = (char *)contents.bytes;
    if (text_starts_with(rest, "\xef\xbb\xbf"))
        rest += 3;
    while (*rest) {
        char *text = rest + strspn(rest, " \t");
        size_t length = strcspn(text, "\r\n");
        rest = text + length + (text[length] != 0) + text_starts_with(text + length, "\r\n");
        text[length] = 0;
        reader.line = (struct ini_line){reader.line.section, .number = reader.line.number + 1};
        if (length > LONGEST_LINE)
            return error_new(PEVKIT_ERROR_LIMIT, "%s:%d: the line is longer than %s", path,
                             reader.line.number, text_of_bytes(LONGEST_LINE).text);
        bool is_heading = *text == '[';
        if (!(is_heading ? parse_heading(&reader, text) : parse_pair(&reader, text)) ||
            (reader.line.key && !reader.line.section))
            return error_new(PEVKIT_ERROR_FORMAT,
                             "%s:%d: expected a [section], a key=value below one, or a comment",
                             path, reader.line.number);
        TRY_ALLOC(!reader.failed);
        if (reader.line.key && !is_plain_name(reader.line.key))
            return error_new(PEVKIT_ERROR_FORMAT,
                             "%s:%d: the key '%s' has a space or an unusual character in it", path,
                             reader.line.number, reader.line.key);
        if (is_heading || reader.line.key)
            TRY(vector_push(&lines->list, reader.line));
    }
    return NULL;
}
