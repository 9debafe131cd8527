#include "base/clock.h"
#include "base/sized_struct.h"
#include "session/end_watch.h"
#include "session/launch.h"
#include "session/target.h"
#include <signal.h>

struct pevkit_session {
    struct target target;
    struct end_watch watch;
    struct launch launch;
    pid_t command_pid; /* kept after the command is collected */
    uint64_t duration_ns;
    uint64_t start_ns; /* 0 before the start */
    uint64_t end_ns;   /* 0 before the end */
    atomic_bool stop_wanted;
    atomic_int abandoning_signal;
    struct pevkit_command_end end;
};

DEFINE_AUTO_POINTER(pevkit_session)

static struct pevkit_error *launch_command(struct pevkit_session *session,
                                           const struct pevkit_target *given)
{
    TRY(launch_init(&session->launch, given->command, given->stdout_to_stderr));
    session->command_pid = session->launch.pid;
    if (session->target.kind == TARGET_COMMAND)
        TRY(task_ids_add(&session->target.tids, &session->command_pid, 1));
    return end_watch_add_task(&session->watch, session->command_pid, true);
}

static struct pevkit_error *watch_attached(struct pevkit_session *session)
{
    vector_for_each(pid, &session->target.pids.list)
        TRY(end_watch_add_task(&session->watch, *pid, true));
    vector_for_each(tid, &session->target.tids.list)
        TRY(end_watch_add_task(&session->watch, *tid, false));
    return NULL;
}

struct pevkit_error *pevkit_session_create(const struct pevkit_target *target,
                                           struct pevkit_session **session)
{
    struct pevkit_target given;
    TRY(SIZED_STRUCT_COPY(&given, target));
    AUTO(pevkit_session) struct pevkit_session *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->target.cgroup_fd = -1;
    created->duration_ns = given.duration_ns;
    TRY(end_watch_init(&created->watch));
    TRY(target_init(&created->target, &given));
    if (target_has_command(&given))
        TRY(launch_command(created, &given));
    else if (created->target.kind == TARGET_ATTACHED)
        TRY(watch_attached(created));
    *session = TAKE(created);
    return NULL;
}

void pevkit_session_destroy(struct pevkit_session *session)
{
    if (!session)
        return;
    launch_deinit(&session->launch);
    end_watch_deinit(&session->watch);
    target_deinit(&session->target);
    free(session);
}

const struct target *session_target(const struct pevkit_session *session)
{
    return &session->target;
}

bool session_has_started(const struct pevkit_session *session)
{
    return session->start_ns != 0;
}

bool session_command_gains_privilege(const struct pevkit_session *session)
{
    return session->target.kind == TARGET_COMMAND && launch_privilege_of(session->launch.name);
}

void session_note_collected(struct pevkit_session *session, pid_t pid, int wait_status,
                            const struct rusage *usage)
{
    if (!atomic_compare_exchange_strong(&session->launch.pid, &pid, 0))
        return;
    launch_describe_end(wait_status, &session->end);
    session->end.usage = *usage;
}

pid_t pevkit_session_command_pid(const struct pevkit_session *session)
{
    return session->command_pid;
}

struct pevkit_error *pevkit_session_start(struct pevkit_session *session)
{
    if (session_has_started(session))
        return error_new(PEVKIT_ERROR_USAGE, "the session has started already");
    session->start_ns = clock_now_ns();
    end_watch_set_deadline(&session->watch, session->duration_ns);
    return session->command_pid ? launch_release(&session->launch) : NULL;
}

int pevkit_session_fd(const struct pevkit_session *session)
{
    return session->watch.poll_set;
}

static bool tasks_have_exited(const struct pevkit_session *session)
{
    return (session->command_pid || session->target.kind == TARGET_ATTACHED) &&
           session->watch.running.count == 0;
}

static bool wait_for_end(struct pevkit_session *session, int timeout_ms)
{
    if (session->end_ns)
        return true;
    end_watch_update(&session->watch, timeout_ms);
    if (!tasks_have_exited(session) && !session->watch.deadline_passed && !session->stop_wanted)
        return false;
    session->end_ns = clock_now_ns();
    end_watch_wake(&session->watch); /* from now on, nobody who polls may block */
    return true;
}

bool pevkit_session_has_ended(struct pevkit_session *session)
{
    return wait_for_end(session, 0);
}

static void stop_now(struct pevkit_session *session)
{
    int saved_errno = errno;
    session->stop_wanted = true;
    end_watch_wake(&session->watch);
    errno = saved_errno;
}

void pevkit_session_interrupt(struct pevkit_session *session, int signal)
{
    int saved_errno = errno;
    if (!session->command_pid)
        stop_now(session);
    else if (signal)
        launch_signal(&session->launch, signal);
    errno = saved_errno;
}

void pevkit_session_abandon(struct pevkit_session *session, int signal)
{
    session->abandoning_signal = signal;
    stop_now(session);
}

static struct pevkit_error *collect_command(struct pevkit_session *session)
{
    bool outlasted = !tasks_have_exited(session) && session->watch.deadline_passed;
    end_watch_update(&session->watch, 0);
    if (outlasted) {
        launch_signal(&session->launch, SIGTERM);
        launch_signal(&session->launch, SIGCONT);
    }
    while (!tasks_have_exited(session) && !session->stop_wanted)
        end_watch_update(&session->watch, -1);
    end_watch_wake(&session->watch);
    if (!tasks_have_exited(session)) {
        session->end.exit_status = 128 + session->abandoning_signal;
        return NULL;
    }
    TRY(launch_collect(&session->launch, &session->end));
    if (outlasted)
        session->end.exit_status = session->end.signal = 0;
    return NULL;
}

struct pevkit_error *pevkit_session_finish(struct pevkit_session *session,
                                           struct pevkit_command_end *end)
{
    if (!session_has_started(session))
        return error_new(PEVKIT_ERROR_USAGE, "the session has not been started");
    while (!wait_for_end(session, -1))
        continue;
    if (session->launch.pid)
        TRY(collect_command(session));
    *end = session->end;
    end->elapsed_ns = MAXIMUM(session->end_ns, session->start_ns) - session->start_ns;
    return NULL;
}
