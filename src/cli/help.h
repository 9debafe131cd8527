#pragma once

#include "cli/command.h"

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const struct command *command);

/* Finds the command that the arguments start with, and steps past its one or two words. */
MUST_USE struct pevkit_error *help_find_command(char ***arguments, const struct command **command);
