#pragma once

#include "cli/command.h"

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const struct command *command);

/* Finds the command that the arguments start with, and steps past its one or two words. */
MUST_USE struct pevkit_error *help_find_command(char ***arguments, const struct command **command);

/* pevkit.1, and a page for each command. */
MUST_USE struct pevkit_error *man_pages_write(const char *folder);

/* pevkit.bash and _pevkit. */
MUST_USE struct pevkit_error *completions_write(const char *folder);
