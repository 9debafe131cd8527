/* Taking hold of the threads that the target has at the start. */
#include "base/thread.h"
#include "kernel/sysctl.h"
#include "session/target.h"
#include "tracer/state.h"

static struct pevkit_error *refusal(pid_t tid, int errnum)
{
    struct pevkit_error *error = error_system(errnum, "cannot trace process %d", tid);
    if (errnum != EPERM)
        return error;
    if (sysctl_number("kernel/yama/ptrace_scope", 0) > 0 && geteuid() != 0)
        return error_with_remedy(error, "The sysctl kernel.yama.ptrace_scope forbids it. Start the "
                                        "program under pevkit, after --, or run as root.");
    return error_with_remedy(error, "It must be this user's, and no debugger or strace may be "
                                    "attached to it. A container must allow ptrace.");
}

static struct pevkit_error *seize(struct tracer *tracer, pid_t pid, pid_t tid, int *errnum)
{
    const struct target *target = session_target(tracer->session);
    struct traced_thread model = {
        .tid = tid,
        .pace = TRACEE_RUN,
        .is_bystander =
            !task_ids_contain(&target->pids, pid) && !task_ids_contain(&target->tids, tid),
        .awaits_exec = tid == pevkit_session_command_pid(tracer->session) &&
                       !session_has_started(tracer->session),
    };
    if (!tracee_seize(tid, tracer_options_for(tracer, &model))) {
        *errnum = errno;
        return NULL;
    }
    struct traced_thread *thread;
    TRY(tracer_add_thread(tracer, pid, model, &thread));
    tracer_send_event(tracer, (struct tracer_event){TRACER_NEW, thread, NULL});
    return NULL;
}

/* A thread that refuses beside one that agreed has exited, or came to us with its creator. */
static struct pevkit_error *seize_process(struct tracer *tracer, pid_t pid)
{
    int errnum = ESRCH;
    for (size_t before = SIZE_MAX; before != tracer->table.threads.count;) {
        before = tracer->table.threads.count;
        AUTO(task_ids) struct task_ids tids = {0};
        TRY(task_list_threads(pid, &tids));
        vector_for_each(tid, &tids.list)
            if (!thread_table_find(&tracer->table, *tid))
                TRY(seize(tracer, pid, *tid, &errnum));
        if (!sees_new_threads(tracer))
            break;
    }
    return hash_map_find(&tracer->table.processes, (uint64_t)pid) ? NULL : refusal(pid, errnum);
}

struct pevkit_error *tracer_seize_target(struct tracer *tracer)
{
    const struct target *target = session_target(tracer->session);
    /* A late tick would find threads where the scheduler likes to switch, not where they run. */
    if (tracer->client.tick_ns)
        thread_run_promptly();
    TRY(doorbell_init(&tracer->doorbell, tracer->client.tick_ns));
    if (tracer->client.tick_ns && !tracee_seize(tracer->doorbell.pid, 0))
        return refusal(tracer->doorbell.pid, errno);
    vector_for_each(pid, &target->pids.list)
        TRY(seize_process(tracer, *pid));
    vector_for_each(tid, &target->tids.list) {
        pid_t pid;
        int errnum = task_read_process(*tid, &pid) ? 0 : ESRCH;
        if (!errnum && !thread_table_find(&tracer->table, *tid))
            TRY(seize(tracer, pid, *tid, &errnum));
        if (errnum)
            return refusal(*tid, errnum);
        if (tracer->client.whole_processes)
            TRY(seize_process(tracer, pid));
    }
    tracer_send_event(tracer, (struct tracer_event){.kind = TRACER_ATTACHED});
    return NULL;
}
