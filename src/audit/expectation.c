/* An expectation's [config]: where it applies, and the command that it describes. */
#include "audit/expectation.h"

#include "base/file.h"
#include "base/text.h"
#include <sys/utsname.h>

void pevkit_expectation_destroy(struct pevkit_expectation *expectation)
{
    if (!expectation)
        return;
    if (expectation->folder)
        file_remove_tree(expectation->folder);
    free(expectation->folder);
    vector_deinit(&expectation->events);
    pevkit_notices_deinit(&expectation->notices);
    arena_deinit(&expectation->storage);
    free(expectation);
}

const struct pevkit_notices *
pevkit_expectation_notices(const struct pevkit_expectation *expectation)
{
    return &expectation->notices;
}

bool pevkit_expectation_applies(const struct pevkit_expectation *expectation)
{
    static const char separators[] = "!, \t";
    const char *list = expectation->architectures;
    struct utsname system;
    if (!list || !*list || uname(&system) != 0)
        return true;
    bool is_negated = *list == '!';
    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        if (length == strlen(system.machine) && strncasecmp(list, system.machine, length) == 0)
            return !is_negated;
        list += length;
    }
    return is_negated;
}

void append_shell_word(struct buffer *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        buffer_append_text(line, word);
        return;
    }
    buffer_append_text(line, "'");
    for (; *word; word++)
        buffer_append(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_append_text(line, "'");
}

static struct pevkit_error *make_folder(struct pevkit_expectation *expectation)
{
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    AUTO_FREE char *folder = text_format("%s/pevkit-attr-XXXXXX", parent);
    TRY_ALLOC(folder);
    if (!mkdtemp(folder))
        return error_system(errno, "cannot make a temporary folder in '%s'", parent);
    expectation->folder = TAKE(folder);
    return NULL;
}

struct pevkit_error *pevkit_expectation_command(struct pevkit_expectation *expectation,
                                                const char *tool, char *const **command)
{
    if (!expectation->command)
        return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT,
                                           "'%s' has no command in its [config]",
                                           expectation->path),
                                 "Add one, or give the command to check after --.");
    if (!expectation->folder)
        TRY(make_folder(expectation));
    AUTO(buffer) struct buffer line = {0};
    append_shell_word(&line, tool);
    buffer_append_format(&line, " %s -o ", expectation->command);
    append_shell_word(&line, expectation->folder);
    buffer_append_format(&line, "/perf.data %s", expectation->arguments ?: "");
    TRY(buffer_status(&line));
    expectation->shell_command[0] = "/bin/sh";
    expectation->shell_command[1] = "-c";
    TRY_ALLOC(expectation->shell_command[2] =
                  arena_copy(&expectation->storage, line.bytes, line.size));
    *command = expectation->shell_command;
    return NULL;
}
