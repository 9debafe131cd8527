#include "cli/messages.h"

#include "base/text.h"

/* One write, so that the measured program's own output cannot split it. */
static void print_lines(const char *headline, const char *details)
{
    AUTO(buffer) struct buffer lines = {0};
    buffer_append_text(&lines, "pevkit: ");
    text_append_escaped(&lines, headline);
    AUTO_FREE char *copy = details ? strdup(details) : NULL;
    for (char *rest = copy; rest;) {
        buffer_append_text(&lines, "\n        ");
        text_append_escaped(&lines, strsep(&rest, "\n"));
    }
    fprintf(stderr, "%s\n", lines.failed ? "pevkit: out of memory" : buffer_text(&lines));
}

void message_print(const char *format, ...)
{
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    print_lines(text ? text : format, NULL);
}

static const struct pevkit_error *printed_at_once;

void message_print_error(const struct pevkit_error *error)
{
    if (error != printed_at_once)
        print_lines(pevkit_error_message(error), pevkit_error_remedy(error));
}

void message_print_error_at_once(const struct pevkit_error *error, const char *what_has_stopped)
{
    message_print_error(error);
    printed_at_once = error;
    message_print("%s has stopped; the command runs on", what_has_stopped);
}

size_t message_print_notices(const struct pevkit_notices *notices, size_t first)
{
    for (const struct pevkit_notice *notice; (notice = pevkit_notices_get(notices, first)); first++)
        print_lines(notice->text, NULL);
    return first;
}
