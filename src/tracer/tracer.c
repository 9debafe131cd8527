#include "tracer/state.h"

#include "base/clock.h"
#include "base/thread.h"
#include "session/target.h"
#include <sys/wait.h>

enum {
    LOOKOUT_NS = 80000,
    SLEEPS_AFTER_A_MISS = 64
};

static void note_failure(struct tracer *tracer, struct pevkit_error *error)
{
    if (!error)
        return;
    if (tracer->failure)
        pevkit_error_destroy(error);
    else
        tracer->failure = error;
    tracer->leaving = true;
}

void tracer_send_event(struct tracer *tracer, struct tracer_event event)
{
    note_failure(tracer, tracer->client.handle(tracer->client.context, tracer, &event));
}

/* A failed exec is collected by the session at once, so the command must not stop at that exit. */
unsigned tracer_options_for(const struct tracer *tracer, const struct traced_thread *thread)
{
    const unsigned new_tasks = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    return tracer->client.options | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
           (thread->awaits_exec ? 0 : PTRACE_O_TRACEEXIT) |
           (sees_new_threads(tracer) ? new_tasks : 0) | (thread->tied ? PTRACE_O_EXITKILL : 0);
}

struct pevkit_error *tracer_add_thread(struct tracer *tracer, pid_t pid, struct traced_thread model,
                                       struct traced_thread **added)
{
    TRY(thread_table_add(&tracer->table, pid, model, added));
    tracer->tied_count += model.tied;
    return NULL;
}

static void remove_thread(struct tracer *tracer, struct traced_thread *thread)
{
    thread->is_stopped = false;
    tracer_send_event(tracer, (struct tracer_event){TRACER_GONE, thread, NULL});
    tracer->tied_count -= thread->tied;
    thread_table_remove(&tracer->table, thread);
}

static void queue_report(struct tracer *tracer, pid_t tid, int status)
{
    note_failure(tracer, vector_push(&tracer->reports, (struct report){tid, status}));
}

/* Sees only this thread's tracees and the doorbell, never the children of the caller. */
static bool take_report(struct tracer *tracer, int flags)
{
    int status;
    struct rusage usage;
    pid_t tid = wait4(-1, &status, __WALL | __WNOTHREAD | flags, &usage);
    if (tid <= 0)
        return tid < 0 && errno == EINTR;
    if (tid == tracer->doorbell.pid && WIFSTOPPED(status)) {
        tracer->tick_is_due = true;
        tracee_resume(tid, TRACEE_RUN, 0);
        return true;
    }
    if (tid == tracer->doorbell.pid) {
        tracer->doorbell.pid = 0;
        tracer->leaving = true;
        return true;
    }
    if (!WIFSTOPPED(status))
        session_note_collected(tracer->session, tid, status, &usage);
    queue_report(tracer, tid, status);
    return true;
}

/*
 * Waking an idle CPU takes longer than a stop, so look for the next one before sleeping. Where that
 * fails, stops are rare or the thread needs our CPU: then seldom try again.
 */
static bool take_next_report(struct tracer *tracer)
{
    if (tracer->sleeps_before_looking) {
        tracer->sleeps_before_looking--;
        return take_report(tracer, 0);
    }
    for (uint64_t end = clock_now_ns() + LOOKOUT_NS; clock_now_ns() < end;)
        if (take_report(tracer, WNOHANG))
            return true;
    tracer->sleeps_before_looking = SLEEPS_AFTER_A_MISS;
    return take_report(tracer, 0);
}

/* Takes all that are waiting, since the kernel would always offer the same thread first. */
static bool fill_queue(struct tracer *tracer)
{
    /* Once we are leaving, only tied threads are worth waiting for. */
    bool may_wait = !tracer->leaving || tracer->tied_count;
    if (!(may_wait ? take_next_report(tracer) : take_report(tracer, WNOHANG)))
        return false;
    while (tracer->table.threads.count > 1 && take_report(tracer, WNOHANG))
        continue;
    return true;
}

static struct report remove_report(struct tracer *tracer, size_t index)
{
    struct report *place = &tracer->reports.items[index];
    struct report report = *place;
    memmove(place, place + 1, (--tracer->reports.count - index) * sizeof *place);
    return report;
}

/* Gives the place in the queue of the thread's next report. */
static bool await_report(struct tracer *tracer, pid_t tid, size_t *index)
{
    for (*index = 0;; (*index)++) {
        while (*index == tracer->reports.count)
            if (!take_next_report(tracer))
                return false;
        struct report report = tracer->reports.items[*index];
        if (report.tid == tid)
            return true;
        /* An exit or exec elsewhere may wait for us, and the thread's own report for that. */
        if (tracee_classify(report.status).kind == TRACEE_EXITING) {
            tracee_resume(report.tid, TRACEE_DETACH, 0);
            tracer->reports.items[*index].status = 0;
        }
    }
}

bool tracer_await(struct tracer *tracer, struct traced_thread *thread)
{
    size_t index;
    thread->is_stopped = false;
    if (!await_report(tracer, thread->tid, &index))
        return false;
    struct tracee_stop stop = tracee_classify(tracer->reports.items[index].status);
    if (stop.kind != TRACEE_SIGNAL && stop.kind != TRACEE_INTERRUPTED &&
        stop.kind != TRACEE_SYSCALL && stop.kind != TRACEE_GROUP_STOP)
        return false;
    remove_report(tracer, index);
    thread->stop = stop;
    thread->is_stopped = true;
    return true;
}

void tracer_put_back(struct tracer *tracer, struct traced_thread *thread)
{
    int code = thread->stop.kind == TRACEE_SIGNAL       ? thread->stop.signal
               : thread->stop.kind == TRACEE_SYSCALL    ? SIGTRAP | 0x80
               : thread->stop.kind == TRACEE_GROUP_STOP ? SIGSTOP | PTRACE_EVENT_STOP << 8
                                                        : SIGTRAP | PTRACE_EVENT_STOP << 8;
    thread->is_stopped = false;
    queue_report(tracer, thread->tid, W_STOPCODE(code));
}

void tracer_tie(struct tracer *tracer, struct traced_thread *thread)
{
    tracer->tied_count += !thread->tied;
    thread->tied = true;
    tracee_set_options(thread->tid, tracer_options_for(tracer, thread));
}

void tracer_untie(struct tracer *tracer, struct traced_thread *thread)
{
    tracer->tied_count -= thread->tied;
    thread->tied = false;
    tracee_set_options(thread->tid, tracer_options_for(tracer, thread));
}

void tracer_resume(struct tracer *tracer, struct traced_thread *thread)
{
    thread->held = false;
    if (!thread->is_stopped)
        return;
    bool in_group_stop = thread->stop.kind == TRACEE_GROUP_STOP;
    enum tracee_pace pace = in_group_stop ? TRACEE_STAY_STOPPED : thread->pace;
    /* Only under a tracer does an ignored signal, or our interruption, end a wait like epoll's. */
    if (thread->stop.signal || thread->stop.kind == TRACEE_INTERRUPTED)
        tracee_replace_failure(thread->tid, EINTR, TRACEE_RESTART_UNLESS_HANDLED);
    if (thread->process->leaving || tracer->leaving) {
        tracer_send_event(tracer, (struct tracer_event){TRACER_LEAVING, thread, NULL});
        if (!thread->is_stopped)
            return;
        /* A signal that is due may be one of the client's, which it must still get to keep back. */
        if (in_group_stop || !tracee_has_signal_due(thread->tid)) {
            if (tracee_resume(thread->tid, TRACEE_DETACH, thread->stop.signal))
                remove_thread(tracer, thread);
            else
                thread->is_stopped = false;
            return;
        }
        if (thread->stop.signal)
            tracee_interrupt(thread->tid);
        pace = TRACEE_RUN;
    }
    thread->is_stopped = false;
    tracee_resume(thread->tid, pace, thread->stop.signal);
}

/* Its next report leads to tracer_resume(), which detaches. */
static void call_in(struct tracer *tracer, struct traced_thread *thread)
{
    if (thread->held && thread->is_stopped && thread->stop.kind != TRACEE_GROUP_STOP) {
        thread->held = false;
        if (!thread->stop.signal)
            thread->stop.kind = TRACEE_INTERRUPTED;
        tracer_put_back(tracer, thread);
    } else if (!thread->is_stopped && !tracee_interrupt(thread->tid)) {
        queue_report(tracer, thread->tid, 0);
    }
}

void tracer_release(struct tracer *tracer, struct traced_process *process)
{
    if (process->leaving)
        return;
    process->leaving = true;
    vector_for_each(thread, &process->threads)
        call_in(tracer, *thread);
}

void tracer_leave(struct tracer *tracer)
{
    tracer->leaving = true;
}

static void dispatch(struct tracer *tracer, struct tracer_event event)
{
    tracer_send_event(tracer, event);
    if (!event.thread->held || event.thread->process->leaving || tracer->leaving)
        tracer_resume(tracer, event.thread);
}

/* The creator stays stopped meanwhile, so the client can copy its state. */
static struct pevkit_error *adopt(struct tracer *tracer, struct traced_thread *creator)
{
    unsigned long message;
    if (!tracee_event_message(creator->tid, &message))
        return NULL;
    pid_t tid = (pid_t)message;
    const struct hash_entry *early = hash_map_find(&tracer->newborn, message);
    size_t index;
    if (!early && !await_report(tracer, tid, &index))
        return NULL;
    int status = early ? (int)early->value : remove_report(tracer, index).status;
    hash_map_remove(&tracer->newborn, message);
    struct traced_thread model = {.tid = tid,
                                  .stop = tracee_classify(status),
                                  .pace = creator->pace,
                                  .is_stopped = true,
                                  .tied = creator->tied,
                                  .is_bystander =
                                      creator->is_bystander || !tracer->client.follow_new};
    pid_t pid;
    if (model.stop.kind == TRACEE_ENDED || model.stop.kind == TRACEE_EXITING ||
        !task_read_process(tid, &pid) || (model.is_bystander && pid != creator->process->pid)) {
        tracee_resume(tid, TRACEE_DETACH, 0);
        return NULL;
    }
    struct traced_thread *thread;
    TRY(tracer_add_thread(tracer, pid, model, &thread));
    dispatch(tracer, (struct tracer_event){TRACER_NEW, thread, creator});
    return NULL;
}

/* A thread that execs takes the id of its process's first thread. */
static struct pevkit_error *follow_exec(struct tracer *tracer, pid_t tid)
{
    unsigned long former = (unsigned long)tid;
    struct traced_thread *thread = tracee_event_message(tid, &former)
                                       ? thread_table_find(&tracer->table, (pid_t)former)
                                       : NULL;
    if (!thread)
        return NULL;
    if (thread->awaits_exec) {
        thread->awaits_exec = false;
        tracee_set_options(tid, tracer_options_for(tracer, thread));
    }
    for (struct traced_process *process = thread->process; process->threads.count > 1;)
        remove_thread(tracer, process->threads.items[process->threads.items[0] == thread]);
    return thread_table_rename(&tracer->table, thread, tid);
}

static struct pevkit_error *handle_report(struct tracer *tracer, struct report report)
{
    struct tracee_stop stop = tracee_classify(report.status);
    if (stop.kind == TRACEE_EXEC)
        TRY(follow_exec(tracer, report.tid));
    struct traced_thread *thread = thread_table_find(&tracer->table, report.tid);
    if (stop.kind == TRACEE_EXITING || stop.kind == TRACEE_ENDED) {
        if (stop.kind == TRACEE_EXITING)
            tracee_resume(report.tid, TRACEE_DETACH, 0);
        if (thread) {
            remove_thread(tracer, thread);
            return NULL;
        }
        report.status = 0;
    }
    if (!thread)
        return hash_map_put(&tracer->newborn, (uint64_t)report.tid, (uint64_t)report.status);
    thread->stop = stop;
    thread->is_stopped = true;
    if (stop.kind != TRACEE_CLONED) {
        dispatch(tracer, (struct tracer_event){TRACER_STOPPED, thread, NULL});
        return NULL;
    }
    thread->clone_count++;
    note_failure(tracer, adopt(tracer, thread));
    if (!thread->held)
        tracer_resume(tracer, thread);
    return NULL;
}

static bool handle_next(struct tracer *tracer)
{
    if (!tracer->reports.count && !fill_queue(tracer))
        return false;
    if (tracer->reports.count)
        note_failure(tracer, handle_report(tracer, remove_report(tracer, 0)));
    if (tracer->tick_is_due && !tracer->reports.count && !tracer->leaving) {
        tracer->tick_is_due = false;
        tracer_send_event(tracer, (struct tracer_event){.kind = TRACER_TICK});
    }
    return true;
}

/* The kernel detaches the threads that are not tied when this thread ends, without waking them. */
static void leave(struct tracer *tracer)
{
    tracer->leaving = true;
    hash_map_for_each(entry, &tracer->table.threads) {
        struct traced_thread *thread = entry->pointer;
        if (thread->tied || thread->held)
            call_in(tracer, thread);
    }
    while (handle_next(tracer))
        continue;
    for (const struct hash_entry *entry; (entry = hash_map_next(&tracer->table.threads, NULL));)
        remove_thread(tracer, entry->pointer);
    hash_map_for_each(entry, &tracer->newborn)
        if (entry->value)
            tracee_resume((pid_t)entry->key, TRACEE_DETACH, 0);
}

static void *run(void *argument)
{
    struct tracer *tracer = argument;
    pthread_setname_np(pthread_self(), "pevkit-tracer");
    note_failure(tracer, tracer_seize_target(tracer));
    tracer->has_ended = tracer->failure != NULL;
    sem_post(&tracer->attached);
    while (!tracer->leaving && tracer->table.threads.count && handle_next(tracer))
        continue;
    leave(tracer);
    tracer->has_ended = true;
    return NULL;
}

struct pevkit_error *tracer_start(struct pevkit_session *session,
                                  const struct tracer_client *client, struct tracer **tracer)
{
    AUTO(tracer) struct tracer *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->session = session;
    created->client = *client;
    sem_init(&created->attached, 0, 0);
    TRY(thread_start(&created->thread, run, created));
    created->joinable = true;
    TEMP_FAILURE_RETRY(sem_wait(&created->attached));
    if (created->has_ended)
        TRY(tracer_stop(created));
    *tracer = TAKE(created);
    return NULL;
}

bool tracer_has_ended(const struct tracer *tracer)
{
    return tracer->has_ended;
}

bool tracer_has_failed(const struct tracer *tracer)
{
    return tracer->failure != NULL;
}

struct pevkit_error *tracer_stop(struct tracer *tracer)
{
    if (tracer->joinable) {
        doorbell_ring(&tracer->doorbell);
        pthread_join(tracer->thread, NULL);
        tracer->joinable = false;
        doorbell_deinit(&tracer->doorbell);
    }
    return TAKE(tracer->failure);
}

void tracer_destroy(struct tracer *tracer)
{
    if (!tracer)
        return;
    error_discard(tracer_stop(tracer));
    thread_table_deinit(&tracer->table);
    hash_map_deinit(&tracer->newborn);
    vector_deinit(&tracer->reports);
    sem_destroy(&tracer->attached);
    free(tracer);
}
