/* A command is a table: the parser, --help, the man pages and the completions all read it. */
#pragma once

#include "cli/options.h"

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_COMMAND_NOT_RUN = 126,
    EXIT_COMMAND_NOT_FOUND = 127
};

struct invocation {
    char **operands;     /* what follows the options, NULL-terminated */
    char **command_line; /* all of pevkit's arguments */
    int exit_status;     /* for the command to set */
};

struct command {
    const char *name;            /* one word, or two as in "sched record" */
    const char *summary;         /* one line, in lower case */
    const char *operands;        /* for the usage line; NULL if it takes none */
    bool operands_among_options; /* else options end at the first operand, as before a command */
    const char *description;     /* paragraphs; an indented line is shown as it stands */
    const struct option_group *const *option_groups; /* NULL-terminated */
    struct pevkit_error *(*run)(struct invocation *invocation);
};

#define OPTION_GROUPS(...) ((const struct option_group *const[]){__VA_ARGS__, NULL})

/* NULL-terminated, in the order that help shows them. */
extern const struct command *const all_commands[];
