#include "base/descriptor_limit.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/read_progress.h"
#include "cli/target.h"
#include <fcntl.h>

static struct pevkit_error *dispatch(char **arguments, struct invocation *invocation)
{
    if (!arguments[0]) {
        help_print_overview(stderr);
        invocation->exit_status = EXIT_OWN_FAILURE;
        return NULL;
    }
    if (text_equal(arguments[0], "--help") || text_equal(arguments[0], "-h")) {
        help_print_overview(stdout);
        return NULL;
    }
    if (text_equal(arguments[0], "--version")) {
        puts("pevkit " PEVKIT_VERSION);
        return NULL;
    }
    const struct command *command;
    bool help_wanted;
    TRY(help_find_command(&arguments, &command));
    TRY(options_parse(command->option_groups, command->operands_among_options, arguments,
                      &invocation->operands, &help_wanted));
    if (help_wanted) {
        help_print_command(stdout, command);
        return NULL;
    }
    if (invocation->operands[0] && !command->operands)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "'%s' takes only options, not '%s'",
                                           command->name, invocation->operands[0]),
                                 "--help lists them.");
    return command->run(invocation);
}

static struct pevkit_error *run(char **command_line, size_t count, struct invocation *invocation)
{
    /* The parser reorders its arguments, and recordings keep them as they were typed. */
    AUTO_FREE char **arguments = calloc(count + 1, sizeof *arguments);
    TRY_ALLOC(arguments);
    memcpy(arguments, command_line + 1, count * sizeof *arguments);
    TRY(dispatch(arguments, invocation));
    return output_finish(&(struct output){.stream = stdout});
}

/* Or a result file would take the number, and get our messages. The command finds it closed. */
static void reserve_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    reserve_closed_streams();
    descriptor_limit_raise();
    struct invocation invocation = {.command_line = argv};
    AUTO(pevkit_error) struct pevkit_error *error = run(argv, (size_t)argc, &invocation);
    if (!error)
        return invocation.exit_status;
    read_progress_erase();
    /* A signal that comes during start-up also ends the command, and so its events cannot open. */
    int errnum = pevkit_error_errno(error);
    if (interruptible_session_signal() && (errnum == EINTR || errnum == ESRCH))
        return 128 + interruptible_session_signal();
    message_print_error(error);
    switch (pevkit_error_kind(error)) {
    case PEVKIT_ERROR_COMMAND_NOT_FOUND:
        return EXIT_COMMAND_NOT_FOUND;
    case PEVKIT_ERROR_COMMAND_NOT_RUN:
        return EXIT_COMMAND_NOT_RUN;
    default:
        return EXIT_OWN_FAILURE;
    }
}
