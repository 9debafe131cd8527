#include "cli/output.h"

#include "base/text.h"

enum {
    PAGE_WIDTH = 80
};

struct result_choice result_choice;

struct pevkit_error *output_open(struct output *output, const char *path, FILE *standard)
{
    if (!path || text_equal(path, "-")) {
        *output = (struct output){.stream = path ? stdout : standard};
        return NULL;
    }
    *output = (struct output){.stream = fopen(path, "we"), .path = path};
    return output->stream ? NULL : error_system(errno, "cannot create '%s'", path);
}

struct pevkit_error *output_finish(struct output *output)
{
    bool failed = fflush(output->stream) != 0 || ferror(output->stream);
    if (output->path)
        failed |= fclose(TAKE(output->stream)) != 0;
    if (!failed)
        return NULL;
    return error_system(errno, "cannot write %s", output->path ? output->path : "the result");
}

void output_deinit(struct output *output)
{
    if (output->path)
        fclose_and_forget(&output->stream);
}

bool output_is_decorated(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_color && *no_color) &&
           !(terminal && text_equal(terminal, "dumb"));
}

void output_print_wrapped(FILE *out, const char *text, size_t length, int indent)
{
    size_t room = (size_t)(PAGE_WIDTH - indent);
    while (length > room) {
        const char *space = memrchr(text, ' ', room + 1);
        if (!space)
            break;
        fprintf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
        length -= (size_t)(space + 1 - text);
        text = space + 1;
    }
    fprintf(out, "%.*s\n", (int)length, text);
}

void output_print_paragraphs(FILE *out, const char *text, int indent)
{
    AUTO_FREE char *copy = strdup(text);
    for (char *rest = copy; rest;) {
        AUTO(buffer) struct buffer line = {0};
        text_append_escaped(&line, strsep(&rest, "\n"));
        output_print_wrapped(out, buffer_text(&line), strlen(buffer_text(&line)), indent);
        fprintf(out, "%*s", rest ? indent : 0, "");
    }
}
