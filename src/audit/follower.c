#include "audit/follower.h"

#include "audit/probes.h"
#include "base/thread.h"
#include "kernel/tasks.h"
#include "session/target.h"
#include "tracer/thread_table.h"
#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    /* The calls that a signal handler may make before an open that it cut short is made again. */
    PATIENCE_IN_CALLS = 16,
    /* Another thread of the caller's may take the SIGCHLD that announces a stop. */
    RECHECK_MS = 10
};

struct process {
    struct traced_process traced;
    struct probe_finder probes;
    bool has_every_thread;
};

struct thread {
    struct traced_thread traced;
    int patience;         /* above 0 while we wait for it to make its open again */
    bool was_interrupted; /* by us, which must not make a call of its own fail */
    bool is_in_open;
    bool has_call;
    struct open_call call;
};

struct follower {
    struct follower_job job;
    bool collects_orphans;
    struct thread_table table;
    struct pevkit_error *error;
};

static struct process *process_of(const struct thread *thread)
{
    return (struct process *)thread->traced.process;
}

static struct thread *find_thread(const struct follower *follower, pid_t tid)
{
    return (struct thread *)thread_table_find(&follower->table, tid);
}

static struct pevkit_error *add_thread(struct follower *follower, pid_t pid, pid_t tid,
                                       struct thread **thread)
{
    struct traced_thread *traced = thread_table_find(&follower->table, tid);
    if (!traced)
        TRY(thread_table_add(&follower->table, pid, (struct traced_thread){.tid = tid}, &traced));
    *thread = (struct thread *)traced;
    return NULL;
}

static void forget_thread(struct follower *follower, struct thread *thread)
{
    if (thread->traced.process->threads.count == 1)
        probe_finder_keep_all(&process_of(thread)->probes);
    thread_table_remove(&follower->table, &thread->traced);
}

/* Brings a thread to a stop, or gives NULL. The seizure also fails if it is ours already. */
static struct pevkit_error *catch_thread(struct follower *follower, pid_t pid, pid_t tid,
                                         struct thread **thread)
{
    const unsigned options =
        PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    (void)!tracee_seize(tid, options);
    *thread = NULL;
    if (!tracee_interrupt(tid))
        return NULL;
    TRY(add_thread(follower, pid, tid, thread));
    (*thread)->was_interrupted = true;
    return NULL;
}

/* Any thread may use or close an event. */
static struct pevkit_error *catch_siblings(struct follower *follower, const struct thread *opener)
{
    struct process *process = process_of(opener);
    process->has_every_thread = true;
    AUTO(task_ids) struct task_ids tids = {0};
    TRY(task_list_threads(process->traced.pid, &tids));
    vector_for_each(tid, &tids.list) {
        if (find_thread(follower, *tid))
            continue;
        struct thread *sibling;
        TRY(catch_thread(follower, process->traced.pid, *tid, &sibling));
        if (!sibling && !task_has_exited(*tid, false))
            probe_finder_keep_all(&process->probes);
    }
    return NULL;
}

/* Each is let go at the stop that this brings about. */
static void release_siblings(const struct thread *stopped)
{
    struct process *process = process_of(stopped);
    process->has_every_thread = false;
    probe_finder_keep_all(&process->probes);
    vector_for_each(item, &process->traced.threads) {
        struct thread *thread = (struct thread *)*item;
        if (thread != stopped && !thread->is_in_open)
            thread->was_interrupted = tracee_interrupt(thread->traced.tid);
    }
}

static struct pevkit_error *take_held_call(struct follower *follower)
{
    int listener = follower->job.keeper->listener;
    struct seccomp_notif *held = follower->job.keeper->call;
    if (!open_filter_receive(listener, held))
        return NULL;
    pid_t tid = (pid_t)held->pid;
    struct thread *thread = find_thread(follower, tid);
    if (thread && thread->is_in_open) {
        open_call_read(&thread->call, thread->traced.process->pid, held);
        thread->has_call = true;
        open_filter_release(listener, held);
        return NULL;
    }
    pid_t pid;
    if (!task_read_process(tid, &pid))
        pid = tid;
    /* The interruption withdraws the call, and the kernel makes it again under our eyes. */
    TRY(catch_thread(follower, pid, tid, &thread));
    if (thread) {
        thread->patience = PATIENCE_IN_CALLS;
        return NULL;
    }
    struct open_call call;
    open_call_read(&call, pid, held);
    struct pevkit_error *error = open_log_add_unseen(follower->job.log, &call);
    open_filter_release(listener, held);
    return error;
}

/* Under ptrace an exec would lose a setuid program's privilege, and another tracer would fail. */
static bool must_run_untraced(const struct __ptrace_syscall_info *call)
{
    uint64_t number = call->entry.nr;
    return !system_call_is_native(call->arch) || number == SYS_execve || number == SYS_execveat ||
           number == SYS_ptrace || number == SYS_exit_group ||
           (number == SYS_clone && (call->entry.args[0] & CLONE_UNTRACED));
}

static void enter_call(struct thread *thread, const struct __ptrace_syscall_info *call)
{
    thread->is_in_open = system_call_opens_event(call->arch, call->entry.nr);
    if (thread->is_in_open)
        return;
    if (must_run_untraced(call)) {
        thread->patience = 0;
        probe_finder_keep_all(&process_of(thread)->probes);
        return;
    }
    thread->patience -= thread->patience > 0;
    probe_finder_note_call(&process_of(thread)->probes, call);
}

static struct pevkit_error *leave_open(struct follower *follower, struct thread *thread,
                                       int64_t returned)
{
    bool was_made = thread->has_call && (int)returned != -TRACEE_RESTART_IF_ASKED;
    thread->is_in_open = thread->has_call = false;
    thread->patience = was_made ? 0 : PATIENCE_IN_CALLS;
    if (!was_made)
        return NULL;
    struct logged_open *entry;
    TRY(open_log_add(follower->job.log, &thread->call, returned, &entry));
    if (!follower->job.finds_probes)
        return NULL;
    struct process *process = process_of(thread);
    TRY(probe_finder_note_open(&process->probes, entry));
    if (!process->probes.undecided_count || process->has_every_thread)
        return NULL;
    return catch_siblings(follower, thread);
}

/* Neither the filter's wait nor our interruption may reach the program as EINTR. */
static void hide_interruption(struct thread *thread, bool left_open)
{
    if (left_open && thread->patience)
        tracee_replace_failure(thread->traced.tid, TRACEE_RESTART_IF_ASKED, TRACEE_RESTART_ALWAYS);
    else if (thread->was_interrupted && !left_open)
        tracee_replace_failure(thread->traced.tid, EINTR, TRACEE_RESTART_UNLESS_HANDLED);
    thread->was_interrupted = false;
}

static struct pevkit_error *handle_call_stop(struct follower *follower, struct thread *thread)
{
    struct __ptrace_syscall_info call;
    if (!tracee_syscall_details(thread->traced.tid, &call))
        return NULL;
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        enter_call(thread, &call);
        return NULL;
    }
    bool left_open = thread->is_in_open;
    if (left_open)
        TRY(leave_open(follower, thread, call.exit.rval));
    hide_interruption(thread, left_open);
    return NULL;
}

static bool has_forked(const struct thread *thread)
{
    unsigned long tid;
    pid_t pid;
    return !tracee_event_message(thread->traced.tid, &tid) ||
           !task_read_process((pid_t)tid, &pid) || pid != thread->traced.process->pid;
}

static struct pevkit_error *handle_stop(struct follower *follower, struct thread *thread,
                                        struct tracee_stop stop)
{
    struct process *process = process_of(thread);
    if (stop.kind == TRACEE_SYSCALL)
        TRY(handle_call_stop(follower, thread));
    else if (stop.kind == TRACEE_INTERRUPTED)
        hide_interruption(thread, thread->patience == PATIENCE_IN_CALLS);
    else if (stop.kind == TRACEE_CLONED && has_forked(thread))
        probe_finder_keep_all(&process->probes);

    if (process->has_every_thread && !process->probes.undecided_count)
        release_siblings(thread);
    if (process->has_every_thread || thread->patience || thread->is_in_open) {
        tracee_resume(thread->traced.tid,
                      stop.kind == TRACEE_GROUP_STOP ? TRACEE_STAY_STOPPED : TRACEE_RUN_TO_SYSCALL,
                      stop.signal);
    } else {
        tracee_resume(thread->traced.tid, TRACEE_DETACH, stop.signal);
        forget_thread(follower, thread);
    }
    return NULL;
}

static struct pevkit_error *take_reports(struct follower *follower)
{
    int flags = __WALL | WNOHANG | (follower->collects_orphans ? 0 : __WNOTHREAD);
    int status;
    struct rusage usage;
    for (pid_t tid; (tid = wait4(-1, &status, flags, &usage)) > 0;) {
        struct tracee_stop stop = tracee_classify(status);
        struct thread *thread = find_thread(follower, tid);
        if (stop.kind == TRACEE_ENDED) {
            session_note_collected(follower->job.session, tid, status, &usage);
            if (thread)
                forget_thread(follower, thread);
            continue;
        }
        pid_t pid;
        if (!thread)
            TRY(add_thread(follower, task_read_process(tid, &pid) ? pid : tid, tid, &thread));
        TRY(handle_stop(follower, thread, stop));
    }
    return NULL;
}

static struct pevkit_error *follow(struct follower *follower)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    AUTO_CLOSE int stops = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    if (stops < 0)
        return error_system(errno, "cannot wait for the command");
    struct pollfd sources[] = {{follower->job.keeper->listener, POLLIN, 0},
                               {stops, POLLIN, 0},
                               {pevkit_session_fd(follower->job.session), POLLIN, 0}};
    for (;;) {
        if (poll(sources, COUNT_OF(sources), follower->table.threads.count ? RECHECK_MS : -1) < 0)
            continue;
        struct signalfd_siginfo unused;
        if (sources[1].revents)
            (void)!read(stops, &unused, sizeof unused);
        if (sources[0].revents & POLLIN)
            TRY(take_held_call(follower));
        if (sources[0].revents & POLLHUP)
            sources[0].fd = -1;
        TRY(take_reports(follower));
        if (sources[2].revents && pevkit_session_has_ended(follower->job.session))
            return NULL;
    }
}

/* It has a thread of its own, whose exit lets go of every tracee wherever that may be. */
static void *follow_on_thread(void *argument)
{
    struct follower *follower = argument;
    follower->error = follow(follower);
    return NULL;
}

struct pevkit_error *follower_run(const struct follower_job *job, bool collects_orphans)
{
    struct follower follower = {
        .job = *job,
        .collects_orphans = collects_orphans,
        .table = {.thread_size = sizeof(struct thread), .process_size = sizeof(struct process)}};
    TRY(thread_run(follow_on_thread, &follower));
    hash_map_for_each(slot, &follower.table.processes)
        probe_finder_keep_all(&((struct process *)slot->pointer)->probes);
    thread_table_deinit(&follower.table);
    return follower.error;
}
