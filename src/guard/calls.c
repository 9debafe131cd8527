#include "guard/calls.h"

#include "guard/bounce.h"
#include "guard/snapshot.h"
#include "guard/space.h"
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    LARGEST_SIGNAL_FRAME = 16 * 1024
};

#ifdef __x86_64__
#define CLONE_CHILD_ID_ARGUMENT 3
#else
#define CLONE_CHILD_ID_ARGUMENT 4
#endif

static bool is_guarded(const struct guarded_thread *thread, uint64_t address, uint64_t size)
{
    return space_denies(thread->space, address, size, PROT_WRITE);
}

bool calls_signal_frame_is_guarded(const struct guarded_thread *thread, uint64_t stack_pointer)
{
    return is_guarded(thread, stack_pointer - LARGEST_SIGNAL_FRAME, 2 * LARGEST_SIGNAL_FRAME) ||
           is_guarded(thread, thread->signal_stack_start,
                      thread->signal_stack_end - thread->signal_stack_start);
}

static bool is_mapping_call(long number)
{
    return number == SYS_mprotect || number == SYS_pkey_mprotect || number == SYS_munmap ||
           number == SYS_mremap || number == SYS_mmap || number == SYS_brk ||
           number == SYS_madvise || number == SYS_mlock || number == SYS_mlock2;
}

static bool changes_guarded_pages(const struct guarded_thread *thread)
{
    const uint64_t *arguments = thread->call.arguments;
    long number = thread->call.number;
    if (number == SYS_brk) {
        vector_for_each(run, &thread->space->runs)
            if (run->is_heap && arguments[0] && arguments[0] < run->end)
                return true;
        return false;
    }
    if (number == SYS_mremap && (arguments[3] & MREMAP_FIXED) &&
        is_guarded(thread, arguments[4], arguments[2]))
        return true;
    return (number != SYS_mmap || (arguments[3] & MAP_FIXED)) &&
           is_guarded(thread, arguments[0], arguments[1]);
}

static bool points_at_guarded_pages(const struct guarded_thread *thread)
{
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
        if (is_guarded(thread, thread->call.arguments[i], PRESUMED_REACH))
            return true;
    return false;
}

/*
 * vmsplice can have no copies, since the pipe would keep their pages. If it meets a closed page
 * after its first byte, it returns a short count instead of failing, and would not be repeated.
 */
static bool would_splice_short(const struct guarded_thread *thread)
{
    const uint64_t *arguments = thread->call.arguments;
    struct iovec vectors[IOV_MAX];
    if (thread->call.number != SYS_vmsplice || arguments[2] > IOV_MAX ||
        !space_read(thread->space, arguments[1], vectors, arguments[2] * sizeof *vectors))
        return false;
    bool is_first = true;
    for (size_t i = 0; i < arguments[2]; i++) {
        uint64_t address = (uintptr_t)vectors[i].iov_base;
        if (is_guarded(thread, address, vectors[i].iov_len))
            return !is_first || !is_guarded(thread, address, 1);
        is_first &= vectors[i].iov_len == 0;
    }
    return false;
}

/* It has read its word by the time it sleeps, and if it reads it again, it can be repeated. */
static bool is_futex_wait(const struct system_call *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return call->number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

static bool has_temporary_mask(long number, int64_t result)
{
    return is_restart_result(result) ||
           (result == -EINTR && (number == SYS_epoll_pwait || number == SYS_epoll_pwait2));
}

static void note_signal_settings(struct guarded_thread *thread)
{
    const struct system_call *call = &thread->call;
    stack_t stack;
    if (call->number == SYS_rt_sigaction && (int)call->arguments[0] == SIGSEGV &&
        call->arguments[1]) {
        hash_map_for_each(entry, &thread->guard->threads) {
            struct guarded_thread *other = entry->pointer;
            if (other->traced->process == thread->traced->process)
                other->fault_action = thread->offered_action;
        }
    } else if (call->number == SYS_sigaltstack &&
               space_read(thread->space, call->arguments[0], &stack, sizeof stack)) {
        thread->signal_stack_start = (uintptr_t)stack.ss_sp;
        thread->signal_stack_end =
            (uintptr_t)stack.ss_sp + (stack.ss_flags & SS_DISABLE ? 0 : stack.ss_size);
    }
}

/* A call that has taken data from a queue before it failed would lose more if it were repeated. */
static void repeat_if_refused(struct guarded_thread *thread, int64_t result)
{
    const struct call_rule *rule = call_rule_find(thread->call.number);
    bool drains = rule && rule->buffers[0].direction == KERNEL_FILLS &&
                  thread->call.number != SYS_process_vm_readv;
    machine_registers registers;
    if (result != -EFAULT || thread->has_repeated_call || thread->is_opener ||
        thread->space->is_retired || drains ||
        !tracee_get_registers(thread->traced->tid, &registers))
        return;
    machine_prepare_call(&registers, tracee_pc(&registers) - machine_call_instruction.size,
                         thread->call.number, thread->call.arguments);
    thread->repeats_call = tracee_set_registers(thread->traced->tid, &registers);
}

static void handle_exit(struct guarded_thread *thread, int64_t result)
{
    long number = thread->call.number;
    bool was_followed = thread->is_in_call;
    thread->is_in_call = false;
    thread->mask_is_stale |= number == SYS_rt_sigprocmask || number == SYS_rt_sigreturn;
    if (was_followed && number != SYS_rt_sigreturn) {
        thread->has_temporary_mask = has_temporary_mask(number, result);
        if (result == 0)
            note_signal_settings(thread);
        if (thread->bounce.pieces.count > 0)
            bounce_end(thread, result);
        repeat_if_refused(thread, result);
        if (thread->is_opener && is_mapping_call(number))
            guard_check(thread->guard, space_reread_pages(thread));
    }
    space_set_opener(thread, false);
}

static enum snapshot_extent extent_of_writes(const struct guarded_thread *thread)
{
    const struct call_rule *rule = call_rule_find(thread->call.number);
    if (rule && rule->buffers[0].shape == SHAPE_NONE)
        return SNAPSHOT_ARGUMENTS;
    bool is_indirect = rule || thread->has_repeated_call || would_splice_short(thread);
    return is_indirect ? SNAPSHOT_INDIRECT : SNAPSHOT_ANYWHERE;
}

/* The others stay paused until it returns, unless it sleeps: it might be waiting for them. */
static void run_with_pages_open(struct guarded_thread *thread)
{
    struct traced_thread *traced = thread->traced;
    AUTO(snapshot) struct snapshot snapshot = {0};
    space_pause_others(thread);
    if (!is_mapping_call(thread->call.number) && thread->call.number != SYS_rt_sigreturn &&
        !is_futex_wait(&thread->call))
        snapshot_take(&snapshot, thread, extent_of_writes(thread));
    if (!space_open_with(thread))
        return;
    space_set_opener(thread, true);
    traced->is_stopped = false;
    tracee_resume(traced->tid, TRACEE_RUN_TO_SYSCALL, 0);
    if (!is_mapping_call(thread->call.number) && !tracee_stops_before_sleeping(traced->tid)) {
        if (is_futex_wait(&thread->call)) {
            space_set_opener(thread, false);
            thread->has_repeated_call = false;
        } else {
            snapshot_give_up(&snapshot, thread->guard);
        }
        return;
    }
    struct __ptrace_syscall_info details;
    if (!tracer_await(thread->guard->tracer, traced) ||
        !tracee_syscall_details(traced->tid, &details))
        return;
    handle_exit(thread, details.exit.rval);
    /* A pointer that was bad in itself is no sign that the guarded pages were used. */
    snapshot.is_indirect &= details.exit.rval != -EFAULT;
    if (!is_futex_wait(&thread->call))
        snapshot_report(&snapshot, thread);
}

struct clone_args calls_clone_request(const struct guarded_thread *thread)
{
    const uint64_t *arguments = thread->call.arguments;
    struct clone_args given = {0};
    switch (thread->call.number) {
    case SYS_clone:
        return (struct clone_args){.flags = arguments[0],
                                   .parent_tid = arguments[2],
                                   .child_tid = arguments[CLONE_CHILD_ID_ARGUMENT]};
    case SYS_clone3:
        return space_read(thread->space, arguments[0], &given, CLONE_ARGS_SIZE_VER0)
                   ? given
                   : (struct clone_args){0};
#ifdef SYS_vfork
    case SYS_vfork:
        return (struct clone_args){.flags = CLONE_VM | CLONE_VFORK};
#endif
    default:
        return given;
    }
}

/* The kernel sets a thread's id at its start and clears it at its end, and ignores a failure. */
static bool puts_id_in_guarded_pages(const struct guarded_thread *thread)
{
    if (thread->call.number == SYS_set_tid_address)
        return is_guarded(thread, thread->call.arguments[0], sizeof(pid_t));
    struct clone_args given = calls_clone_request(thread);
    return ((given.flags & CLONE_PARENT_SETTID) &&
            is_guarded(thread, given.parent_tid, sizeof(pid_t))) ||
           ((given.flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)) &&
            is_guarded(thread, given.child_tid, sizeof(pid_t)));
}

/* Says why, if the kernel would from now on use the pages at moments of its own choosing. */
static const char *reason_to_retire(const struct guarded_thread *thread)
{
    long number = thread->call.number;
    if (number == SYS_io_uring_enter || number == SYS_io_uring_register || number == SYS_io_submit)
        return "since it uses io_uring or AIO, which guarded pages would break";
    if ((number == SYS_rseq && is_guarded(thread, thread->call.arguments[0], 1)) ||
        puts_id_in_guarded_pages(thread))
        return "since a thread's control block or id lies in the guarded pages";
    return NULL;
}

static bool needs_pages_open(struct guarded_thread *thread, uint64_t stack_pointer)
{
    long number = thread->call.number;
    if (number == SYS_rt_sigreturn)
        return is_guarded(thread, stack_pointer, LARGEST_SIGNAL_FRAME);
    if (is_mapping_call(number))
        return changes_guarded_pages(thread);
    const struct call_rule *rule = call_rule_find(number);
    return thread->has_repeated_call || would_splice_short(thread) ||
           (rule ? !bounce_begin(thread, rule) : points_at_guarded_pages(thread));
}

/* An interruption that came too late would cut the call short, so an injection uses it up. */
static bool absorb_interruption(struct guarded_thread *thread)
{
    AUTO(injection) struct injection injection = {0};
    return !thread->was_interrupted ||
           (injection_begin(&injection, thread) && injection_end(&injection));
}

static void handle_entry(struct guarded_thread *thread, const struct __ptrace_syscall_info *details)
{
    thread->is_in_call = true;
    thread->has_temporary_mask = false;
    if (!absorb_interruption(thread) || details->entry.nr == SYS_restart_syscall)
        return;
    struct system_call call = {.number = (long)details->entry.nr};
    memcpy(call.arguments, details->entry.args, sizeof call.arguments);
    thread->has_repeated_call =
        thread->repeats_call && memcmp(&call, &thread->call, sizeof call) == 0;
    thread->repeats_call = false;
    thread->call = call;
    bounce_forget(thread);
    if (call.number == SYS_rt_sigaction)
        space_read(thread->space, call.arguments[1], &thread->offered_action,
                   sizeof thread->offered_action);
    if (thread->space->is_retired || thread->space->runs.count == 0)
        return;
    const char *reason = reason_to_retire(thread);
    if (reason) {
        thread->guard->reason_to_retire = reason;
        space_pause_others(thread);
        thread->space->is_retired = space_open_with(thread);
    } else if (needs_pages_open(thread, details->stack_pointer)) {
        run_with_pages_open(thread);
    }
}

void calls_handle_stop(struct guarded_thread *thread)
{
    struct __ptrace_syscall_info details;
    if (!tracee_syscall_details(thread->traced->tid, &details))
        return;
    if (details.op == PTRACE_SYSCALL_INFO_ENTRY) {
        handle_entry(thread, &details);
    } else if (details.op == PTRACE_SYSCALL_INFO_EXIT) {
        thread->was_interrupted = false;
        handle_exit(thread, details.exit.rval);
    }
}
