#include "cli/messages.h"
#include "cli/record.h"
#include "cli/target.h"

DEFINE_AUTO_POINTER(pevkit_capture)

struct pevkit_error *record_target(struct invocation *invocation,
                                   const struct pevkit_capture_options *options,
                                   struct recording_file *file, bool show_notices,
                                   struct pevkit_capture_totals *totals)
{
    struct pevkit_target target;
    TRY(target_from_options(invocation->operands, &target));
    target.stdout_to_stderr = file->is_stdout;
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(interruptible_session_init(&holder, &target));
    AUTO(pevkit_capture) struct pevkit_capture *capture = NULL;
    TRY(pevkit_capture_create(holder.session, options, &capture));
    TRY(pevkit_capture_start(capture, fileno(file->stream), file->path, file->is_stdout));
    size_t shown = show_notices ? message_print_notices(pevkit_capture_notices(capture), 0) : 0;
    if (!invocation->operands[0] && !target.duration_ns && isatty(STDERR_FILENO))
        message_print("recording; press Ctrl-C to stop");

    AUTO(pevkit_error) struct pevkit_error *failure = recording_file_commit(file);
    if (!failure)
        failure = pevkit_capture_run(capture);
    if (show_notices)
        message_print_notices(pevkit_capture_notices(capture), shown);
    *totals = *pevkit_capture_totals(capture);
    pevkit_capture_destroy(TAKE(capture));
    if (failure && !invocation->operands[0])
        return TAKE(failure);
    /* Even after a failure, the command keeps the terminal until it ends. */
    if (failure)
        message_print("recording has stopped; the command runs on");
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(holder.session, &end));
    invocation->exit_status = end.exit_status;
    return TAKE(failure);
}
