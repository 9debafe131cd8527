#include "guard/injection.h"

#include <sys/syscall.h>

enum {
    LEAST_SCRATCH = 128 * 1024
};

void injection_deinit(struct injection *injection)
{
    buffer_deinit(&injection->vectors);
}

static bool resume_and_await(struct injection *injection, enum tracee_pace pace)
{
    struct traced_thread *traced = injection->thread->traced;
    tracee_resume(traced->tid, pace, injection->signal);
    injection->signal = traced->stop.signal = 0;
    return tracer_await(injection->thread->guard->tracer, traced);
}

/* Another source of hits pauses threads so, and finds what it missed at its next signal. */
static bool is_from_debug_register(const struct injection *injection)
{
    siginfo_t details;
    return tracee_signal_details(injection->thread->traced->tid, &details) &&
           details.si_code == POLL_IN;
}

/* SIGSTOP cannot be blocked, so job control is put off until the end. */
static bool run_until(struct injection *injection, enum tracee_pace pace,
                      enum tracee_stop_kind kind)
{
    const struct tracee_stop *stop = &injection->thread->traced->stop;
    while (resume_and_await(injection, pace)) {
        injection->owes_group_stop |= stop->kind == TRACEE_GROUP_STOP;
        if (stop->kind == TRACEE_SIGNAL && stop->signal == SIGSTOP)
            injection->signal = is_from_debug_register(injection) ? 0 : SIGSTOP;
        else if (stop->kind == kind ||
                 (kind == TRACEE_INTERRUPTED && stop->kind == TRACEE_GROUP_STOP))
            return true;
        else if (stop->kind == TRACEE_SIGNAL)
            injection->signal = stop->signal;
    }
    return false;
}

static bool run_to_call_stop(struct injection *injection)
{
    return run_until(injection, TRACEE_RUN_TO_SYSCALL, TRACEE_SYSCALL);
}

/* There the kernel decides on restarting an interrupted call. No code of the program runs. */
static bool go_to_signal_handling(struct injection *injection)
{
    return tracee_interrupt(injection->thread->traced->tid) &&
           run_until(injection, TRACEE_RUN_TO_SYSCALL, TRACEE_INTERRUPTED);
}

bool injection_begin(struct injection *injection, struct guarded_thread *thread)
{
    struct traced_thread *traced = thread->traced;
    pid_t tid = traced->tid;
    struct tracee_stop stop = traced->stop;
    *injection = (struct injection){.thread = thread,
                                    .signal = stop.kind == TRACEE_SIGNAL ? stop.signal : 0,
                                    .owes_group_stop = stop.kind == TRACEE_GROUP_STOP};
    struct __ptrace_syscall_info details = {0};
    if (!traced->is_stopped || !tracee_get_signal_mask(tid, &injection->mask) ||
        !tracee_set_signal_mask(tid, UINT64_MAX) ||
        (stop.kind == TRACEE_SYSCALL && !tracee_syscall_details(tid, &details)))
        return false;
    if (stop.kind == TRACEE_EXEC && !run_to_call_stop(injection))
        return false;
    if (details.op == PTRACE_SYSCALL_INFO_EXIT && is_restart_result(details.exit.rval) &&
        !go_to_signal_handling(injection))
        return false;
    if (!tracee_get_registers(tid, &injection->registers))
        return false;
    thread->was_interrupted = false;
    injection->is_at_entry = details.op == PTRACE_SYSCALL_INFO_ENTRY;
    if (!injection->is_at_entry) {
        machine_save_vectors(tid, &injection->vectors);
        return true;
    }
    /* The thread's own call is skipped for now, and entered anew at the end. */
    if (!machine_leave_call(tid, &injection->registers) || !run_to_call_stop(injection))
        return false;
    machine_prepare_call(&injection->registers,
                         tracee_pc(&injection->registers) - machine_call_instruction.size,
                         (long)details.entry.nr, details.entry.args);
    return true;
}

bool injection_call(struct injection *injection, struct system_call call, int64_t *result)
{
    pid_t tid = injection->thread->traced->tid;
    machine_registers registers = injection->registers;
    machine_prepare_call(&registers, injection->thread->space->call_instruction, call.number,
                         call.arguments);
    if (!machine_leave_call(tid, &registers) || !run_to_call_stop(injection) ||
        !run_to_call_stop(injection) || !tracee_get_registers(tid, &registers))
        return false;
    *result = machine_call_result(&registers);
    machine_restore_vectors(tid, &injection->vectors);
    return machine_leave_call(tid, &injection->registers);
}

bool injection_require(struct injection *injection, struct system_call call, int64_t *result)
{
    if (!injection_call(injection, call, result))
        return false;
    if (*result < 0)
        guard_check(injection->thread->guard,
                    error_system((int)-*result,
                                 "the program refused system call %ld, which guards "
                                 "its pages",
                                 call.number));
    return true;
}

bool injection_run(struct injection *injection, enum tracee_pace pace)
{
    /* The kernel would reset the handler of one of these if it were raised while blocked. */
    const uint64_t raised = signal_bit(SIGTRAP) | signal_bit(SIGSEGV) | signal_bit(SIGBUS) |
                            signal_bit(SIGFPE) | signal_bit(SIGILL);
    pid_t tid = injection->thread->traced->tid;
    if (!tracee_set_signal_mask(tid, ~raised) || !machine_leave_call(tid, &injection->registers) ||
        !run_until(injection, pace, TRACEE_SIGNAL))
        return false;
    machine_save_vectors(tid, &injection->vectors);
    return tracee_set_signal_mask(tid, UINT64_MAX) &&
           tracee_get_registers(tid, &injection->registers);
}

bool injection_end(struct injection *injection)
{
    struct traced_thread *traced = injection->thread->traced;
    if (!tracee_set_registers(traced->tid, &injection->registers))
        return false;
    if (injection->is_at_entry) {
        if (!run_to_call_stop(injection))
            return false;
    } else if (injection->signal || machine_awaits_restart(&injection->registers)) {
        if (!go_to_signal_handling(injection))
            return false;
    }
    traced->stop =
        (struct tracee_stop){injection->is_at_entry ? TRACEE_SYSCALL : TRACEE_INTERRUPTED, 0};
    if (injection->owes_group_stop)
        tracee_interrupt(traced->tid);
    return tracee_set_signal_mask(traced->tid, injection->mask);
}

static bool map_scratch(struct injection *injection, uint64_t size, uint64_t *address)
{
    struct guarded_thread *thread = injection->thread;
    uint64_t rounded = LEAST_SCRATCH;
    while (rounded < size)
        rounded *= 2;
    int64_t result;
    struct system_call call = {SYS_mmap,
                               {0, rounded, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX, 0}};
    if (!injection_call(injection, call, &result))
        return false;
    *address = result < 0 ? 0 : (uint64_t)result;
    if (*address)
        guard_check(thread->guard, vector_push(&thread->space->scratches,
                                               (struct scratch){*address, rounded, thread}));
    return true;
}

bool scratch_take(struct guarded_thread *thread, struct injection *injection_or_null, uint64_t size,
                  uint64_t *address)
{
    vector_for_each(scratch, &thread->space->scratches) {
        if (!scratch->user && scratch->size >= size) {
            scratch->user = thread;
            *address = scratch->address;
            return true;
        }
    }
    if (injection_or_null)
        return map_scratch(injection_or_null, size, address);
    AUTO(injection) struct injection injection = {0};
    return injection_begin(&injection, thread) && map_scratch(&injection, size, address) &&
           injection_end(&injection);
}

void scratch_release(struct guarded_thread *thread)
{
    vector_for_each(scratch, &thread->space->scratches)
        if (scratch->user == thread)
            scratch->user = NULL;
}
