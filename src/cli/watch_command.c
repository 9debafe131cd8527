#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/recording_file.h"
#include "cli/target.h"
#include "cli/watch_output.h"
#include <signal.h>

static struct pevkit_watcher_options chosen = {.size = sizeof chosen};
static bool accesses[PEVKIT_ACCESS_EXECUTE + 1];
static bool follow;
static bool in_full;
static const char *recording_pattern;

DEFINE_AUTO_POINTER(pevkit_session)
DEFINE_AUTO_POINTER(pevkit_watcher)

struct watch_run {
    struct watch_view view;
    struct pevkit_error *print_failure;
    size_t notices_shown;
    bool has_command;
    bool measures_command;
};

static struct pevkit_error *choose_access(enum pevkit_access *access)
{
    unsigned bits = 0;
    for (unsigned i = 0; i < COUNT_OF(accesses); i++)
        bits |= accesses[i] ? i : 0;
    if (bits > PEVKIT_ACCESS_EXECUTE)
        return error_new(PEVKIT_ERROR_USAGE, "--exec cannot go with --read, --write or --access");
    *access = bits ? (enum pevkit_access)bits : PEVKIT_ACCESS_WRITE;
    return NULL;
}

static void print_hit(void *context, const struct pevkit_watch_hit *hit)
{
    struct watch_run *run = context;
    if (!run->print_failure)
        run->print_failure = result_choice.is_json ? watch_print_hit_json(&run->view, hit)
                                                   : watch_print_hit_text(&run->view, hit);
}

static void print_notices(struct watch_run *run)
{
    /* JSON on stderr holds the notices itself, and must stay one document. */
    if (!result_choice.is_json || run->view.out != stderr)
        run->notices_shown =
            message_print_notices(pevkit_watcher_notices(run->view.watcher), run->notices_shown);
}

static struct pevkit_error *watch_until_the_end(struct watch_run *run,
                                                struct pevkit_watcher *watcher)
{
    WITH_PRECEDENCE;
    for (bool more = true; more;) {
        print_notices(run);
        TRY(pevkit_watcher_step(watcher, &more));
        TRY(TAKE(run->print_failure));
        if (fflush(run->view.out) != 0)
            return error_system(errno, "cannot print the hits");
    }
    return NULL;
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
}

/* Were we to exit as a shell's job, the kernel would hang up on the stopped program. */
static bool exit_would_orphan_command(void)
{
    return getpgid(getppid()) != getpgrp() && getsid(getppid()) == getsid(0);
}

static struct pevkit_error *print_result(struct watch_run *run, int *exit_status)
{
    const struct pevkit_watcher *watcher = run->view.watcher;
    size_t unset = 0;
    size_t count = 0;
    for (const struct pevkit_watch *watch; (watch = pevkit_watcher_get(watcher, count)); count++) {
        const struct pevkit_error *error = pevkit_watch_result(watch)->unset;
        unset += error != NULL;
        if (error)
            message_print_error(error);
    }
    if (unset)
        *exit_status = EXIT_OWN_FAILURE;
    if (unset == count)
        return NULL;
    print_notices(run);
    return result_choice.is_json ? watch_print_json(&run->view) : watch_print_text(&run->view);
}

static struct pevkit_error *conclude_stopped(struct watch_run *run, struct pevkit_session *session,
                                             int *exit_status)
{
    pid_t pid = pevkit_watcher_stopped_process(run->view.watcher);
    char reason[128];
    snprintf(reason, sizeof reason, "Process %d is stopped: `gdb -p %d`, or `kill -CONT %d`.", pid,
             pid, pid);
    run->view.last_reason = reason;
    struct pevkit_error *error = print_result(run, exit_status);
    run->view.last_reason = NULL;
    TRY(error);
    fflush(run->view.out);
    if (!run->has_command || (run->measures_command && !exit_would_orphan_command()))
        return NULL;
    if (run->measures_command && isatty(STDERR_FILENO))
        message_print("waiting for the program to end; Ctrl-Z gives you the shell");
    fflush(stderr);
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(session, &end));
    *exit_status = *exit_status ?: end.exit_status;
    return NULL;
}

static bool attached_process_has_ended(const struct pevkit_target *target)
{
    for (size_t i = 0; i < target->pid_count; i++) {
        AUTO(pevkit_session) struct pevkit_session *session = NULL;
        struct pevkit_target one = {.size = sizeof one, .pids = &target->pids[i], .pid_count = 1};
        if (error_discard(pevkit_session_create(&one, &session)))
            return true;
    }
    return false;
}

static struct pevkit_error *conclude(struct watch_run *run, struct pevkit_session *session,
                                     const struct pevkit_target *target, int *exit_status)
{
    if (pevkit_watcher_stopped_process(run->view.watcher))
        return conclude_stopped(run, session, exit_status);
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(session, &end));
    *exit_status = end.exit_status;
    AUTO_FREE char *crash = NULL;
    if (run->measures_command && is_crash(end.signal))
        TRY_ALLOC(crash = text_format("The program crashed with SIG%s.", sigabbrev_np(end.signal)));
    /* Only its parent learns how an attached process ended. */
    run->view.last_reason = attached_process_has_ended(target) ? "The program has ended." : crash;
    struct pevkit_error *error = print_result(run, exit_status);
    run->view.last_reason = NULL;
    return error;
}

static struct pevkit_error *create_watcher(struct watch_run *run, struct pevkit_session *session,
                                           char **expressions, struct pevkit_watcher **watcher)
{
    enum pevkit_access access = PEVKIT_ACCESS_WRITE;
    TRY(choose_access(&access));
    struct pevkit_watcher_options options = chosen;
    options.on_hit = follow ? print_hit : NULL;
    options.context = run;
    TRY(pevkit_watcher_create(session, &options, watcher));
    run->view.watcher = *watcher;
    for (; *expressions && !text_equal(*expressions, "--"); expressions++)
        TRY(pevkit_watcher_add(*watcher, *expressions, access, NULL));
    return NULL;
}

static struct pevkit_error *watch_target(struct invocation *invocation,
                                         const struct pevkit_target *target, struct watch_run *run)
{
    AUTO(recording_file) struct recording_file file = {0};
    if (recording_pattern)
        TRY(recording_file_create(&file, recording_pattern));
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(interruptible_session_init(&holder, target));
    AUTO(pevkit_watcher) struct pevkit_watcher *watcher = NULL;
    TRY(unless_interrupted(create_watcher(run, holder.session, invocation->operands, &watcher)));
    if (recording_pattern)
        pevkit_watcher_record(watcher, fileno(file.stream), file.path, invocation->command_line);
    run->view.start_ns = clock_now_ns();
    struct pevkit_error *refusal = pevkit_watcher_start(watcher);
    if (refusal)
        return unless_interrupted(refusal);
    if (!run->has_command && !target->duration_ns && isatty(STDERR_FILENO))
        message_print("watching; press Ctrl-C to stop");

    AUTO(pevkit_error) struct pevkit_error *failure = watch_until_the_end(run, watcher);
    AUTO(pevkit_error) struct pevkit_error *late_failure = pevkit_watcher_stop(watcher);
    if (!failure)
        failure = TAKE(late_failure) ?: TAKE(run->print_failure);
    if (!failure && recording_pattern)
        failure = recording_file_commit(&file);
    if (!failure)
        return conclude(run, holder.session, target, &invocation->exit_status);
    /* The error is shown at once, though the command keeps the terminal until it ends. */
    message_print_error(failure);
    fflush(stderr);
    invocation->exit_status = EXIT_OWN_FAILURE;
    return run->has_command ? pevkit_session_finish(holder.session, &(struct pevkit_command_end){0})
                            : NULL;
}

static struct pevkit_error *run_watch(struct invocation *invocation)
{
    char **command = invocation->operands;
    while (*command && !text_equal(*command, "--"))
        command++;
    if (command == invocation->operands)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is nothing to watch"),
                                 "Name a variable, as in `pevkit watch counter -- ./server`.");
    struct pevkit_target target;
    TRY(target_from_options(*command ? command + 1 : command, &target));
    bool records_to_stdout = recording_pattern && text_equal(recording_pattern, "-");
    target.stdout_to_stderr = records_to_stdout;
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, result_choice.path,
                    target.command || records_to_stdout ? stderr : stdout));
    /* Hits come far faster than a write for each piece of a line could follow. */
    setvbuf(output.stream, NULL, _IOFBF, 0);
    struct watch_run run = {
        .view = {.out = output.stream, .in_full = in_full},
        .has_command = target.command != NULL,
        .measures_command = target.command && !target.pid_count && !target.tid_count,
    };
    struct pevkit_error *error = watch_target(invocation, &target, &run);
    pevkit_error_destroy(run.print_failure);
    watch_view_deinit(&run.view);
    return error ?: output_finish(&output);
}

static struct pevkit_error *store_stack_size(const struct option_spec *option, const char *value)
{
    (void)option;
    uint64_t bytes;
    if (!number_parse_size(value, &bytes) || !bytes)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not a size such as 32K", value);
    chosen.stack_bytes = bytes;
    return NULL;
}

/* A second would replace the first, where the user expects both to apply. */
static struct pevkit_error *store_only_text(const struct option_spec *option, const char *value)
{
    const char *earlier = *(const char **)option->destination;
    if (earlier)
        return error_new(PEVKIT_ERROR_USAGE, "only one applies, and '%s' was given already",
                         earlier);
    return store_text(option, value);
}

static const struct option_group watch_options = {
    "Watching",
    OPTIONS(FLAG(0, "write", &accesses[PEVKIT_ACCESS_WRITE], "count writes (the default)"),
            FLAG(0, "read", &accesses[PEVKIT_ACCESS_READ], "count reads"),
            FLAG(0, "access", &accesses[PEVKIT_ACCESS_READ_WRITE], "count reads and writes"),
            FLAG(0, "exec", &accesses[PEVKIT_ACCESS_EXECUTE], "count calls of a function"),
            OPTION(0, "from", "FUNCTION", store_only_text, &chosen.from,
                   "start on reaching this function, following any pointers then"),
            OPTION(0, "stack-size", "SIZE", store_stack_size, NULL,
                   "copy this much of each stack, as in 32K"),
            FLAG(0, "values", &chosen.values, "pause at each hit, for the old and new values"),
            OPTION(0, "if", "CONDITION", store_only_text, &chosen.condition,
                   "only hits where 'new|old OP CONSTANT' holds, as in 'new < 0'"),
            FLAG(0, "stop", &chosen.stop, "leave the program stopped at the first hit, for gdb")),
};

static const struct option_group result_options = {
    "Result",
    OPTIONS(FLAG(0, "follow", &follow, "print each hit as it comes"),
            FLAG(0, "full", &in_full, "show every stack, frame and change"), RESULT_OPTIONS,
            OPTION(0, "record", "FILE", store_text, &recording_pattern,
                   "also save the hits as a recording, for report")),
};

const struct command watch_command = {
    .name = "watch",
    .summary = "show who reads, writes or runs a name or an address",
    .operands = "EXPRESSION... [-- COMMAND [ARGUMENT...]]",
    .operands_among_options = true,
    .description =
        "Counts every hit in every thread, by line and by stack, without stopping the program. "
        "An expression is a variable, a.b.c, table[3], ns::name, libfoo.so:name, ptr->field, "
        "ADDRESS/LENGTH, kernel:name, or with --exec a function.\n"
        "\n"
        "    pevkit watch counter -- ./server\n"
        "    pevkit watch --if 'new < 0' --stop balance -p 1234\n"
        "    pevkit watch --from serve 'config->limit' --values -- ./server",
    .option_groups = OPTION_GROUPS(&watch_options, &target_options, &result_options),
    .run = run_watch,
};
