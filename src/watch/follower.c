/* Setting the watches: at once, or from the tracer as processes load, fork and exec. */
#include "base/clock.h"
#include "session/target.h"
#include "watch/process.h"

static struct pevkit_error *note_untraced(struct watched_process *process)
{
    struct pevkit_watcher *watcher = process->watcher;
    pthread_mutex_lock(&watcher->lock);
    struct pevkit_error *error =
        hash_map_put(&watcher->untraced_since, (uint64_t)process->pid, clock_now_ns());
    pthread_mutex_unlock(&watcher->lock);
    return error;
}

/*
 * A launched process is let go once the kernel can do the rest, so that a debugger may attach. To
 * let go of an attached one, we would have to interrupt its system calls.
 */
static struct pevkit_error *release_if_done(struct watched_process *process)
{
    struct pevkit_session *session = process->watcher->session;
    bool is_needed = process->awaits_exec || !process->ranges.count || process->traced->leaving ||
                     session_target(session)->kind != TARGET_COMMAND;
    vector_for_each(range, &process->ranges)
        is_needed |= hit_sources[(*range)->source]->needs_tracer;
    if (is_needed)
        return NULL;
    tracer_release(process->tracer, process->traced);
    return process->pid == pevkit_session_command_pid(session) ? note_untraced(process) : NULL;
}

static struct pevkit_error *add_process(struct pevkit_watcher *watcher, struct tracer *tracer,
                                        const struct tracer_event *event)
{
    struct traced_process *traced = event->thread->process;
    struct watched_process *process = traced->state = malloc(sizeof *process);
    TRY_ALLOC(process);
    *process = (struct watched_process){
        .watcher = watcher, .pid = traced->pid, .tracer = tracer, .traced = traced};
    if (event->creator)
        return watched_process_copy(process, event->creator->process->state);
    process->has_loaded = true;
    return event->thread->awaits_exec ? NULL : vector_push(&watcher->seized, process);
}

static struct pevkit_error *let_sources_observe(struct watched_process *process,
                                                const struct tracer_event *event)
{
    struct pevkit_error *failure = NULL;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        struct pevkit_error *error =
            hit_sources[i]->observe ? hit_sources[i]->observe(process, event) : NULL;
        if (failure)
            pevkit_error_destroy(error);
        else
            failure = error;
    }
    return failure;
}

static struct pevkit_error *follow(struct watched_process *process,
                                   const struct tracer_event *event)
{
    struct traced_thread *thread = event->thread;
    TRY(let_sources_observe(process, event));
    if (event->kind == TRACER_LEAVING && thread->tid == process->watcher->stopped_thread)
        thread->stop.signal = SIGSTOP;
    if (event->kind == TRACER_STOPPED && thread->stop.kind == TRACEE_EXEC) {
        watched_process_reset(process);
        if (!process->traced->leaving)
            TRY(watched_process_settle(process));
    }
    return event->kind == TRACER_GONE || !thread->is_stopped ? NULL : release_if_done(process);
}

static struct pevkit_error *handle(void *context, struct tracer *tracer,
                                   const struct tracer_event *event)
{
    struct pevkit_watcher *watcher = context;
    if (event->kind == TRACER_ATTACHED) {
        vector_for_each(seized, &watcher->seized)
            TRY(watched_process_settle(*seized));
        return NULL;
    }
    struct traced_thread *thread = event->thread;
    if (event->kind == TRACER_NEW && !thread->process->state)
        TRY(add_process(watcher, tracer, event));
    struct watched_process *process = thread->process->state;
    if (!process)
        return NULL;
    process->stopped = thread->is_stopped ? thread : NULL;
    struct pevkit_error *error = follow(process, event);
    process->stopped = NULL;
    if (error && !process->has_started && event->kind == TRACER_STOPPED &&
        process->pid == pevkit_session_command_pid(watcher->session))
        kill(process->pid, SIGKILL);
    if (event->kind == TRACER_GONE && thread->process->threads.count == 1) {
        watched_process_reset(process);
        free(TAKE(thread->process->state));
    }
    return error;
}

static struct pevkit_error *list_processes(const struct target *target, struct task_ids *pids)
{
    if (target->kind == TARGET_CPUS)
        return task_ids_add(pids, &(pid_t){0}, 1);
    TRY(task_ids_add(pids, target->pids.list.items, target->pids.list.count));
    vector_for_each(tid, &target->tids.list) {
        pid_t pid;
        if (task_read_process(*tid, &pid))
            TRY(task_ids_add(pids, &pid, 1));
    }
    return NULL;
}

static bool asks_for_tracer(const struct pevkit_watcher *watcher)
{
    return watcher_pauses(watcher) || watcher->from || watcher->options.owns_target;
}

struct pevkit_error *follower_check_target(const struct pevkit_watcher *watcher)
{
    const struct target *target = session_target(watcher->session);
    if (asks_for_tracer(watcher) && target->kind != TARGET_COMMAND &&
        target->kind != TARGET_ATTACHED)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "only a command or attached processes can be paused"),
            "--values, --if, --stop and --from need a command after --, or -p PID.");
    if (target->cpus_given && watcher_pauses(watcher))
        return error_new(PEVKIT_ERROR_USAGE, "values cannot be followed on only some CPUs");
    return NULL;
}

static struct pevkit_error *start_tracer(struct pevkit_watcher *watcher)
{
    const struct target *target = session_target(watcher->session);
    struct tracer_client client = {
        .handle = handle,
        .context = watcher,
        .follow_new =
            target->inherit && (target->kind == TARGET_COMMAND || target->pids.list.count),
        /* An old value may be one that a thread outside the target wrote. */
        .whole_processes = watcher->options.values,
    };
    return tracer_start(watcher->session, &client, &watcher->tracer);
}

struct pevkit_error *follower_start(struct pevkit_watcher *watcher)
{
    const struct target *target = session_target(watcher->session);
    if (target->kind == TARGET_COMMAND || asks_for_tracer(watcher))
        return start_tracer(watcher);
    AUTO(task_ids) struct task_ids pids = {0};
    TRY(list_processes(target, &pids));
    struct watched_process process = {.watcher = watcher, .has_loaded = true};
    vector_for_each(pid, &pids.list) {
        process.pid = *pid;
        if (target->kind == TARGET_ATTACHED && watched_process_awaits_library(&process))
            return start_tracer(watcher);
    }
    vector_for_each(pid, &pids.list) {
        process = (struct watched_process){.watcher = watcher, .pid = *pid, .has_loaded = true};
        struct pevkit_error *error = watched_process_settle(&process) ?: note_untraced(&process);
        watched_process_reset(&process);
        TRY(error);
    }
    return NULL;
}
