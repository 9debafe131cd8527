#include "base/clock.h"
#include "cli/messages.h"
#include "cli/record.h"
#include "cli/rotation.h"
#include "cli/target.h"

DEFINE_AUTO_POINTER(pevkit_capture)

static uint64_t attached_cpu_time(const struct pevkit_target *target)
{
    uint64_t total = 0;
    for (size_t i = 0; i < target->pid_count; i++) {
        clockid_t clock;
        if (clock_getcpuclockid(target->pids[i], &clock) != 0)
            return UNKNOWN_CPU_TIME;
        total += clock_read_ns(clock);
    }
    return total;
}

struct pevkit_error *record_target(struct invocation *invocation,
                                   const struct pevkit_capture_options *options,
                                   struct recording_file *file, bool show_notices,
                                   struct recording_outcome *outcome)
{
    struct pevkit_target target;
    TRY(target_from_options(invocation->operands, &target));
    target.stdout_to_stderr = file->is_stdout;
    AUTO(interruptible_session) struct interruptible_session holder = {0};
    TRY(interruptible_session_init(&holder, &target));
    rotation_listen();
    AUTO(pevkit_capture) struct pevkit_capture *capture = NULL;
    TRY(unless_interrupted(pevkit_capture_create(holder.session, options, &capture)));
    uint64_t cpu_at_start = attached_cpu_time(&target);
    struct pevkit_error *refusal =
        pevkit_capture_start(capture, fileno(file->stream), file->path, file->is_stdout);
    if (refusal)
        return unless_interrupted(refusal);
    size_t shown = show_notices ? message_print_notices(pevkit_capture_notices(capture), 0) : 0;
    if (!invocation->operands[0] && !target.duration_ns && isatty(STDERR_FILENO))
        message_print("recording; press Ctrl-C to stop");

    AUTO(pevkit_error) struct pevkit_error *failure = recording_file_commit(file);
    if (!failure)
        failure = pevkit_capture_run(capture);
    if (show_notices)
        message_print_notices(pevkit_capture_notices(capture), shown);
    outcome->totals = *pevkit_capture_totals(capture);
    uint64_t cpu_at_end = attached_cpu_time(&target);
    pevkit_capture_destroy(TAKE(capture));
    if (failure && !invocation->operands[0])
        return TAKE(failure);
    /* Even after a failure, the command keeps the terminal until it ends. */
    if (failure)
        message_print_error_at_once(failure, "recording");
    struct pevkit_command_end end;
    TRY(pevkit_session_finish(holder.session, &end));
    invocation->exit_status = end.exit_status;
    outcome->elapsed_ns = end.elapsed_ns;
    if (target.pid_count && cpu_at_end != UNKNOWN_CPU_TIME && cpu_at_end >= cpu_at_start)
        outcome->cpu_ns = cpu_at_end - cpu_at_start;
    else if (!target.pid_count && !target.tid_count && !target.all_cpus && !target.cpus &&
             !target.cgroup)
        outcome->cpu_ns =
            clock_timeval_ns(end.usage.ru_utime) + clock_timeval_ns(end.usage.ru_stime);
    else
        outcome->cpu_ns = UNKNOWN_CPU_TIME;
    return TAKE(failure);
}
