#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"
#include <ctype.h>

enum {
    HELP_COLUMN = 28
};

static void print_option(FILE *out, const struct option_spec *option)
{
    int column = option->letter ? fprintf(out, "  -%c%s", option->letter, option->name ? ", " : "")
                                : fprintf(out, "      ");
    if (option->name)
        column += fprintf(out, "--%s", option->name);
    if (option->value_name)
        column += fprintf(out, option->value_optional ? "[=%s]" : " %s", option->value_name);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    output_print_wrapped(out, option->help, strlen(option->help), HELP_COLUMN);
}

void help_print_command(FILE *out, const struct command *command)
{
    fprintf(out, "usage: pevkit %s%s%s%s\n\n", command->name,
            command->option_groups ? " [OPTION...]" : "", command->operands ? " " : "",
            command->operands ? command->operands : "");
    for (const char *line = command->description; *line;) {
        size_t length = strcspn(line, "\n");
        if (*line == ' ')
            fprintf(out, "%.*s\n", (int)length, line);
        else
            output_print_wrapped(out, line, length, 0);
        line += length + (line[length] == '\n');
    }
    for (const struct option_group *const *group = command->option_groups; group && *group;
         group++) {
        fprintf(out, "\n%c%s:\n", toupper(*(*group)->title), (*group)->title + 1);
        for (const struct option_spec *option = (*group)->options; option->store; option++)
            print_option(out, option);
    }
}

void help_print_overview(FILE *out)
{
    fputs("usage: pevkit COMMAND [OPTION...] [-- PROGRAM [ARGUMENT...]]\n\n", out);
    for (const struct command *const *command = all_commands; *command; command++)
        fprintf(out, "  %-16s%s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with 'pevkit profile -- PROGRAM'. 'pevkit COMMAND --help' gives the options.\n",
          out);
}

static struct pevkit_error *unknown_command(const char *typed, const char *second_word)
{
    AUTO(buffer) struct buffer nearest = {0};
    for (const struct command *const *command = all_commands; *command; command++)
        if (text_starts_with((*command)->name, typed) ||
            text_distance((*command)->name, typed) <= 2)
            buffer_append_format(&nearest, "%s'%s'", nearest.size ? " or " : "", (*command)->name);
    struct pevkit_error *error = error_new(PEVKIT_ERROR_USAGE, "there is no command '%s%s%s'",
                                           typed, second_word ? " " : "", second_word ?: "");
    return nearest.size ? error_with_remedy(error, "Did you mean %s?", buffer_text(&nearest))
                        : error_with_remedy(error, "'pevkit help' lists the commands.");
}

struct pevkit_error *help_find_command(char ***arguments, const struct command **command)
{
    char **words = *arguments;
    bool in_family = false;
    for (const struct command *const *candidate = all_commands; *candidate; candidate++) {
        const char *name = (*candidate)->name;
        size_t length = strcspn(name, " ");
        if (strlen(words[0]) != length || strncmp(name, words[0], length) != 0)
            continue;
        in_family = true;
        if (name[length] && !(words[1] && text_equal(words[1], name + length + 1)))
            continue;
        *arguments += name[length] ? 2 : 1;
        *command = *candidate;
        return NULL;
    }
    return unknown_command(words[0], in_family ? words[1] : NULL);
}

static const char *manual_folder;

static struct pevkit_error *write_manual(void)
{
    TRY(man_pages_write(manual_folder));
    return completions_write(manual_folder);
}

static struct pevkit_error *run(struct invocation *invocation)
{
    if (manual_folder)
        return write_manual();
    if (!invocation->operands[0]) {
        help_print_overview(stdout);
        return NULL;
    }
    const struct command *command;
    TRY(help_find_command(&invocation->operands, &command));
    help_print_command(stdout, command);
    return NULL;
}

static const struct option_group help_options = {
    "Options",
    OPTIONS(OPTION(0, "write-manual", "FOLDER", store_text, &manual_folder,
                   "write the man pages and the bash and zsh completions there")),
};

const struct command help_command = {
    .name = "help",
    .summary = "describe a command",
    .operands = "[COMMAND]",
    .description = "Lists the commands, or describes one.",
    .option_groups = OPTION_GROUPS(&help_options),
    .run = run,
};
