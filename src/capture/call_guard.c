#include "capture/call_guard.h"

#include "base/clock.h"
#include "kernel/tasks.h"
#include <sys/syscall.h>

enum {
    CALLS_TO_JUDGE = 256
};

/* Both are CPU time. So many calls within the first are too many to follow. */
#define BUSY_SPAN_NS (50 * NS_PER_MS)
#define FREE_RUN_NS (250 * NS_PER_MS)

void call_guard_interrupt(struct call_guard *guard, const struct traced_thread *thread)
{
    guard->is_interrupted &= guard->clone_count == thread->clone_count;
    guard->clone_count = thread->clone_count;
    if (guard->is_in_call || guard->is_interrupted || guard->is_foreign || guard->first_part ||
        thread->stop.kind == TRACEE_GROUP_STOP)
        return;
    struct task_status status;
    if (guard->free_until && (!task_read_status(thread->tid, &status) || status.state != 'R'))
        return;
    guard->is_interrupted = tracee_interrupt(thread->tid);
}

static void follow_calls(struct call_guard *guard)
{
    guard->free_until = 0;
    guard->harmless_calls = 0;
    guard->count_since = guard->ran_ns;
}

static void judge_call(struct call_guard *guard, pid_t tid)
{
    if (!TRACEE_SHOWS_LAST_CALL)
        return;
    bool is_harmless = !tracee_call_may_be_cut_short(tid, &guard->call);
    if (is_harmless && ++guard->harmless_calls < CALLS_TO_JUDGE)
        return;
    if (is_harmless && guard->ran_ns - guard->count_since < BUSY_SPAN_NS)
        guard->free_until = guard->ran_ns + FREE_RUN_NS;
    else
        follow_calls(guard);
}

static void finish_transfer(struct call_guard *guard, struct tracer *tracer,
                            struct traced_thread *thread, int64_t rest)
{
    tracee_return_from_call(thread->tid, guard->first_registers,
                            guard->first_part + MAXIMUM(rest, 0));
    guard->first_part = 0;
    tracer_untie(tracer, thread);
}

/* Under ptrace even a signal that the program ignores ends a wait. close() is never made again. */
static void undo_interruption(struct call_guard *guard, pid_t tid, int64_t result)
{
    if (result != -EINTR || guard->call.number < 0 || guard->call.number == SYS_close ||
        guard->call.number == SYS_rt_sigreturn)
        return;
    tracee_restart_call(tid);
    guard->owes_stop = true;
    guard->is_restarting = tracee_call_has_timeout(&guard->call);
}

static void keep_deadline(struct call_guard *guard, pid_t tid, uint64_t now)
{
    guard->is_restarting &= tracee_call_has_timeout(&guard->call);
    if (!guard->is_restarting) {
        guard->entered_ns = now;
        return;
    }
    uint64_t timeout_ms = (uint32_t)guard->call.arguments[TIMEOUT_ARGUMENT];
    tracee_set_timeout(tid,
                       timeout_ms - MINIMUM(timeout_ms, (now - guard->entered_ns) / NS_PER_MS));
}

static enum guarded_stop handle_call(struct call_guard *guard, struct tracer *tracer,
                                     struct traced_thread *thread, bool was_interrupted,
                                     uint64_t now)
{
    struct __ptrace_syscall_info details;
    if (!tracee_syscall_details(thread->tid, &details))
        return GUARDED_OTHER;
    guard->is_foreign = !tracee_architecture_is_native(details.arch);
    guard->is_in_call = details.op == PTRACE_SYSCALL_INFO_ENTRY;
    if (guard->is_foreign)
        return GUARDED_OTHER;
    if (guard->is_in_call) {
        guard->call.number = was_interrupted ? -1 : (long)details.entry.nr;
        memcpy(guard->call.arguments, details.entry.args, sizeof guard->call.arguments);
        /* Our interruption is still pending, and the call would see it. */
        if (was_interrupted)
            tracee_postpone_call(thread->tid);
        else
            keep_deadline(guard, thread->tid, now);
        return GUARDED_ENTRY;
    }
    if (guard->is_restarting && guard->call.number >= 0) {
        tracee_set_timeout(thread->tid, guard->call.arguments[TIMEOUT_ARGUMENT]);
        guard->is_restarting = false;
    }
    if (guard->first_part)
        finish_transfer(guard, tracer, thread, details.exit.rval);
    else
        undo_interruption(guard, thread->tid, details.exit.rval);
    judge_call(guard, thread->tid);
    return GUARDED_EXIT;
}

/* For a thread that runs free, and whose stop may have ended a call. */
static void mend_call(struct call_guard *guard, struct tracer *tracer, struct traced_thread *thread,
                      uint64_t now)
{
    machine_registers registers;
    int64_t result;
    if (!tracee_get_registers(thread->tid, &registers) ||
        !tracee_last_call(&registers, &guard->call, &result))
        return;
    undo_interruption(guard, thread->tid, result);
    guard->entered_ns = now;
    if (guard->is_restarting)
        follow_calls(guard);
    if (result <= 0 || !tracee_call_may_be_cut_short(thread->tid, &guard->call))
        return;
    follow_calls(guard);
    if (thread->stop.kind != TRACEE_INTERRUPTED ||
        !tracee_call_advance(&guard->call, (uint64_t)result))
        return;
    /* Left alone now, the program would be told of the second part only, and repeat the first. */
    tracer_tie(tracer, thread);
    guard->first_part = result;
    guard->first_registers = registers;
    tracee_make_call(thread->tid, &guard->first_registers, &guard->call);
}

enum guarded_stop call_guard_handle(struct call_guard *guard, struct tracer *tracer,
                                    struct traced_thread *thread, uint64_t now)
{
    enum tracee_stop_kind kind = thread->stop.kind;
    bool was_interrupted = guard->is_interrupted;
    bool was_owed = guard->owes_stop;
    guard->is_interrupted = guard->owes_stop = false;
    enum guarded_stop stop = GUARDED_OTHER;
    if (kind == TRACEE_SYSCALL) {
        stop = handle_call(guard, tracer, thread, was_interrupted, now);
    } else if (kind == TRACEE_EXEC) {
        follow_calls(guard);
        guard->is_in_call = true;
        guard->call.number = -1;
    } else if (guard->first_part) {
        finish_transfer(guard, tracer, thread, 0);
    } else if (guard->free_until && kind != TRACEE_GROUP_STOP) {
        mend_call(guard, tracer, thread, now);
        if (guard->ran_ns > guard->free_until)
            follow_calls(guard);
    }
    if (kind == TRACEE_INTERRUPTED && was_interrupted && !was_owed)
        stop = GUARDED_INTERRUPTION;
    thread->pace = guard->free_until || guard->is_foreign ? TRACEE_RUN : TRACEE_RUN_TO_SYSCALL;
    return stop;
}

void call_guard_leave(struct call_guard *guard, struct tracer *tracer, struct traced_thread *thread)
{
    if (guard->first_part)
        finish_transfer(guard, tracer, thread, 0);
}
