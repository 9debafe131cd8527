#include "guard/fault.h"

#include "guard/space.h"
#include <sys/syscall.h>

enum {
    WIDEST_UNKNOWN_ACCESS = 64,
    LONGEST_BREAKPOINT = 4
};

struct fault {
    struct guarded_thread *thread;
    machine_registers registers;
    struct instruction instruction;
    uint64_t old_start;
};

static bool has_lost_action(const struct guarded_thread *thread)
{
    uint64_t handler = thread->fault_action.handler;
    return handler == (uintptr_t)SIG_IGN ||
           (thread->blocks_faults && handler != (uintptr_t)SIG_DFL);
}

static bool restore_action(struct injection *injection)
{
    struct guarded_thread *thread = injection->thread;
    uint64_t address;
    if (!scratch_take(thread, injection, sizeof thread->fault_action, &address))
        return false;
    vector_for_each(scratch, &thread->space->scratches)
        if (scratch->address == address)
            scratch->user = NULL;
    space_write(thread->space, address, &thread->fault_action, sizeof thread->fault_action);
    struct system_call call = {SYS_rt_sigaction, {SIGSEGV, address, 0, sizeof(uint64_t)}};
    return injection_require(injection, call, &(int64_t){0});
}

static bool restore_mask(const struct guarded_thread *thread)
{
    uint64_t mask;
    return !thread->blocks_faults ||
           (tracee_get_signal_mask(thread->traced->tid, &mask) &&
            tracee_set_signal_mask(thread->traced->tid, mask | signal_bit(SIGSEGV)));
}

/* The pages stay closed, so no other thread can come between our read and our write. */
static bool emulate(struct fault *fault)
{
    struct guarded_thread *thread = fault->thread;
    const struct space *space = thread->space;
    const struct access *access = fault->instruction.accesses;
    machine_registers after = fault->registers;
    uint8_t bytes[LONGEST_EMULATED_ACCESS] = {0};
    int wanted = access->writes ? PROT_WRITE : PROT_READ;
    return !space->is_open && !has_lost_action(thread) && access->size <= sizeof bytes &&
           space_denies(space, access->address, 1, wanted) &&
           space_denies(space, access->address + access->size - 1, 1, wanted) &&
           space_allows(space, access->address, access->size, wanted) &&
           (!access->reads || space_read(space, access->address, bytes, access->size)) &&
           decoder_emulate(thread->guard->decoder, thread->traced->tid, &after, bytes) &&
           (!access->writes || space_write(space, access->address, bytes, access->size)) &&
           tracee_set_registers(thread->traced->tid, &after);
}

static bool run_to_stops(struct injection *injection, const struct instruction *instruction)
{
    const struct space *space = injection->thread->space;
    char code[MOST_STOPS][LONGEST_BREAKPOINT];
    size_t planted = 0;
    while (planted < instruction->stop_count &&
           space_read(space, instruction->stops[planted], code[planted], machine_breakpoint.size) &&
           space_write(space, instruction->stops[planted], machine_breakpoint.bytes,
                       machine_breakpoint.size))
        planted++;
    machine_set_pc(&injection->registers, instruction->start);
    bool has_run =
        injection_run(injection, planted == instruction->stop_count ? TRACEE_RUN : TRACEE_STEP);
    while (planted-- > 0)
        space_write(space, instruction->stops[planted], code[planted], machine_breakpoint.size);
    return has_run;
}

/* An instruction that we cannot decode is taken to write if it changed something. */
static void judge_unknown(struct fault *fault, const uint8_t before[WIDEST_UNKNOWN_ACCESS])
{
    struct guarded_thread *thread = fault->thread;
    struct access *access = fault->instruction.accesses;
    uint8_t after[WIDEST_UNKNOWN_ACCESS] = {0};
    space_read_some(thread->space, access->address, after, sizeof after);
    for (size_t i = 0; i < sizeof after; i++)
        if (before[i] != after[i])
            access->size = i + 1;
    access->writes = !space_denies(thread->space, access->address, 1, PROT_READ) ||
                     memcmp(before, after, sizeof after) != 0;
    access->reads = !access->writes;
    vector_for_each(range, &thread->space->ranges) {
        if (access->address + sizeof after > range->address &&
            access->address < range->address + range->size + sizeof after) {
            thread->guard->unknown_instructions++;
            break;
        }
    }
}

/* Runs the instruction itself, with the pages open and the other threads paused. */
static bool step(struct fault *fault)
{
    struct guarded_thread *thread = fault->thread;
    struct instruction *instruction = &fault->instruction;
    uint8_t before[WIDEST_UNKNOWN_ACCESS] = {0};
    if (instruction->is_unknown)
        space_read_some(thread->space, instruction->accesses->address, before, sizeof before);
    space_pause_others(thread);
    AUTO(injection) struct injection injection = {0};
    siginfo_t details;
    if (!injection_begin(&injection, thread) || !space_open(&injection) ||
        !(instruction->stop_count ? run_to_stops(&injection, instruction)
                                  : injection_run(&injection, TRACEE_STEP)) ||
        !tracee_signal_details(thread->traced->tid, &details))
        return false;

    bool has_failed = details.si_signo != SIGTRAP;
    if (instruction->stop_count)
        decoder_finish_run(&fault->registers, &injection.registers,
                           !has_failed && details.si_code != TRAP_TRACE, instruction);
    else if (has_failed)
        memset(instruction->accesses, 0, sizeof instruction->accesses);
    if (instruction->is_unknown && !has_failed)
        judge_unknown(fault, before);
    if (has_failed) {
        injection.signal = details.si_signo;
        injection.mask &= ~signal_bit(details.si_signo);
    }
    /* The program's own fault would have reset its action too. */
    thread->has_own_fault = details.si_signo == SIGSEGV;
    return (thread->has_own_fault || !has_lost_action(thread) || restore_action(&injection)) &&
           space_close(&injection) && injection_end(&injection);
}

bool fault_handle(struct guarded_thread *thread)
{
    pid_t tid = thread->traced->tid;
    struct fault fault = {.thread = thread};
    siginfo_t details;
    bool is_own = thread->has_own_fault;
    thread->has_own_fault = false;
    if (is_own || !tracee_signal_details(tid, &details) || details.si_code != SEGV_ACCERR ||
        !space_denies(thread->space, (uintptr_t)details.si_addr, 1, PROT_WRITE) ||
        !tracee_get_registers(tid, &fault.registers))
        return false;
    thread->traced->stop = (struct tracee_stop){TRACEE_INTERRUPTED, 0};
    decoder_decode(thread->guard->decoder, tid, &fault.registers, (uintptr_t)details.si_addr,
                   &fault.instruction);
    const struct access *accesses = fault.instruction.accesses;
    fault.old_start = space_keep_old_bytes(thread, &accesses[accesses[1].writes]);
    if (restore_mask(thread) && (emulate(&fault) || step(&fault)))
        space_report(thread, &fault.registers, accesses, fault.old_start, false);
    return true;
}
