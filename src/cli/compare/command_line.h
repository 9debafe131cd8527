/* A command as one string, made ready to exec. */
#pragma once

#include "base/vector.h"

/* All zeros is none. */
struct command_line {
    VECTOR(char *) words; /* NULL-terminated */
    char *storage;
    bool in_shell;
};

/* Splits plain and quoted words itself. Anything more goes to sh -c, which takes time of its own.
 */
MUST_USE struct pevkit_error *command_line_init(struct command_line *line, const char *text);
void command_line_deinit(struct command_line *line);
