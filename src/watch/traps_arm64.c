/*
 * Pausing at a hit on arm64, which traps before the access. The tracer steps the thread over it
 * while any other that wants the same bytes waits at its own trap, so values are always exact. The
 * registers are set through ptrace and would outlive a killed tracer, so the program must not.
 */
#ifdef __aarch64__
#include "session/target.h"
#include "watch/process.h"

enum {
    WORD = 8,
    LONGEST_TRAPPED = MOST_DEBUG_REGISTERS * WORD
};

struct process_traps {
    uint64_t generation;
    struct hash_map threads; /* to the generation of the ranges in their registers */
    size_t written[2];       /* the most data and code slots that were ever set */
    pid_t stepping;          /* a thread whose step was cut short by a group stop */
};

/* Sets of ranges are bit masks over their places in process->ranges, counting only ours. */
static struct watched_range *trapped_range(const struct watched_process *process, size_t place)
{
    vector_for_each(range, &process->ranges)
        if ((*range)->source == SOURCE_TRAPS && place-- == 0)
            return *range;
    return NULL;
}

static bool write_registers(const struct watched_process *process, pid_t tid, uint64_t left_out)
{
    const struct pevkit_watch_hardware *hardware = &process->watcher->hardware;
    struct debug_register registers[2][MOST_DEBUG_REGISTERS] = {0};
    size_t counts[2] = {0};
    const struct watched_range *range;
    for (size_t place = 0; left_out != UINT64_MAX && (range = trapped_range(process, place));
         place++) {
        struct slot_plan plan;
        bool is_code = range->access == PEVKIT_ACCESS_EXECUTE;
        if (left_out >> place & 1 || !slot_plan_make(&plan, hardware, range))
            continue;
        for (const struct slot *slot = plan.slots; slot < plan.slots + plan.count; slot++)
            registers[is_code][counts[is_code]++] =
                (struct debug_register){slot->address, slot->length, is_code ? 0 : slot->access};
    }
    /* A slot that was once written is lost to perf events, so only those in use are. */
    size_t *written = ((struct process_traps *)process->source_state[SOURCE_TRAPS])->written;
    for (size_t is_code = 0; is_code < 2; is_code++) {
        written[is_code] = MAXIMUM(written[is_code], counts[is_code]);
        if (written[is_code] &&
            !tracee_set_debug_registers(tid, is_code, registers[is_code], written[is_code]))
            return false;
    }
    return true;
}

static struct pevkit_error *bring_up_to_date(struct watched_process *process, pid_t tid)
{
    struct process_traps *traps = process->source_state[SOURCE_TRAPS];
    struct hash_entry *entry;
    TRY(hash_map_entry(&traps->threads, (uint64_t)tid, &entry));
    if (entry->value == traps->generation)
        return NULL;
    entry->value = traps->generation;
    return write_registers(process, tid, 0) || errno == ESRCH
               ? NULL
               : error_system(errno, "cannot set the debug registers of thread %d", tid);
}

static struct pevkit_error *spread_change(struct watched_process *process)
{
    if (!process->source_state[SOURCE_TRAPS])
        TRY_ALLOC(process->source_state[SOURCE_TRAPS] = calloc(1, sizeof(struct process_traps)));
    ((struct process_traps *)process->source_state[SOURCE_TRAPS])->generation++;
    vector_for_each(thread, &process->traced->threads) {
        if ((*thread)->is_stopped)
            TRY(bring_up_to_date(process, (*thread)->tid));
        else
            tracee_interrupt((*thread)->tid);
    }
    return NULL;
}

static uint64_t distance(const struct watched_range *range, uint64_t address)
{
    uint64_t last = range->address + MAXIMUM(range->size, 1) - 1;
    return address < range->address ? range->address - address : address - MINIMUM(address, last);
}

static struct pevkit_error *arm(struct watched_process *process, struct watched_range *range)
{
    if (session_target(process->watcher->session)->kind != TARGET_COMMAND)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED,
                      "on arm64 a paused program would not survive a kill of pevkit"),
            "Start it under pevkit, after --, or leave out --values, --if, --stop and --from.");
    vector_for_each(other, &process->ranges)
        if (range->size && (*other)->size && (*other)->access != range->access &&
            (!distance(*other, range->address) || !distance(range, (*other)->address)))
            return error_new(PEVKIT_ERROR_UNSUPPORTED,
                             "on arm64, overlapping watches that pause must be of one kind");
    struct slot_plan plan;
    if (!slot_plan_make(&plan, &process->watcher->hardware, range))
        return error_new(PEVKIT_ERROR_LIMIT, "it is too wide for the debug registers");
    tracer_tie(process->tracer, process->stopped);
    TRY(spread_change(process));
    return slot_plan_describe(&plan, process, range, false);
}

static void disarm(struct watched_process *process, struct watched_range *range)
{
    (void)range;
    if (process->source_state[SOURCE_TRAPS])
        error_discard(spread_change(process));
}

/* The address of a data trap is any of the bytes accessed, so it may lie outside the range. */
static bool find_cause(const struct watched_process *process, uint64_t address, uint64_t pc,
                       uint64_t *fired)
{
    uint64_t nearest = UINT64_MAX;
    uint64_t cause = 0;
    const struct watched_range *range;
    for (size_t place = 0; (range = trapped_range(process, place)); place++) {
        bool is_code = range->access == PEVKIT_ACCESS_EXECUTE;
        if (*fired >> place & 1 || is_code != (address == pc) ||
            (is_code && range->address != pc) || distance(range, address) >= nearest)
            continue;
        nearest = distance(range, address);
        cause = UINT64_C(1) << place;
    }
    *fired |= cause;
    return cause != 0;
}

static bool is_trap(const struct traced_thread *thread, int code, siginfo_t *details)
{
    return thread->stop.signal == SIGTRAP && tracee_signal_details(thread->tid, details) &&
           details->si_code == code;
}

/* Takes out one range at a time, since the instruction may touch several. False if it did not run.
 */
static bool step_over(struct watched_process *process, struct traced_thread *thread, uint64_t pc,
                      uint64_t *fired)
{
    struct process_traps *traps = process->source_state[SOURCE_TRAPS];
    siginfo_t details;
    for (;;) {
        write_registers(process, thread->tid, *fired);
        tracee_resume(thread->tid, TRACEE_STEP, 0);
        traps->stepping = thread->tid;
        if (!tracer_await(process->tracer, thread))
            return false;
        traps->stepping = 0;
        if (thread->stop.kind == TRACEE_INTERRUPTED)
            continue;
        bool has_run = is_trap(thread, TRAP_TRACE, &details);
        if (!has_run && is_trap(thread, TRAP_HWBKPT, &details) &&
            find_cause(process, (uintptr_t)details.si_addr, pc, fired))
            continue;
        write_registers(process, thread->tid, 0);
        if (has_run)
            thread->stop.signal = 0;
        else
            tracer_put_back(process->tracer, thread);
        return has_run;
    }
}

static struct pevkit_error *report(struct watched_process *process, struct traced_thread *thread,
                                   struct watched_range *range, const machine_registers *registers)
{
    uint64_t sampled[MOST_SAMPLED_REGISTERS];
    uint8_t bytes[LONGEST_TRAPPED];
    tracee_sample_registers(registers, tracee_general_register_mask(), sampled);
    struct paused_access access = {.range = range,
                                   .registers = sampled,
                                   .pc = tracee_pc(registers),
                                   .stack_pointer = tracee_stack_pointer(registers),
                                   .bytes = bytes,
                                   .size = range->size};
    if (range->value) {
        memcpy(bytes, range->value, range->size);
        access.values_are_unsure =
            tracee_read_some(thread->tid, range->address, bytes, range->size) < range->size;
    }
    return source_report(process, thread, &access);
}

static struct pevkit_error *take_trap(struct watched_process *process, struct traced_thread *thread,
                                      uint64_t address)
{
    machine_registers registers;
    uint64_t fired = 0;
    thread->stop.signal = 0;
    if (!tracee_get_registers(thread->tid, &registers) ||
        !find_cause(process, address, tracee_pc(&registers), &fired))
        return NULL;
    struct watched_range *range;
    for (size_t place = 0; (range = trapped_range(process, place)); place++)
        if (range->value)
            tracee_read_some(thread->tid, range->address, range->value, range->size);
    if (!step_over(process, thread, tracee_pc(&registers), &fired)) {
        hash_map_remove(&((struct process_traps *)process->source_state[SOURCE_TRAPS])->threads,
                        (uint64_t)thread->tid);
        return NULL;
    }
    const struct watched_range *hook = NULL;
    for (size_t place = 0; (range = trapped_range(process, place)); place++) {
        if (fired >> place & 1 && range->watch)
            TRY(report(process, thread, range, &registers));
        else if (fired >> place & 1)
            hook = range;
    }
    return hook ? source_reach_hook(process, hook) : NULL;
}

static struct pevkit_error *take_stop(struct watched_process *process, struct traced_thread *thread)
{
    struct process_traps *traps = process->source_state[SOURCE_TRAPS];
    const struct hash_entry *entry = hash_map_find(&traps->threads, (uint64_t)thread->tid);
    bool was_current = entry && entry->value == traps->generation;
    siginfo_t details;
    TRY(bring_up_to_date(process, thread->tid));
    if (traps->stepping == thread->tid && is_trap(thread, TRAP_TRACE, &details))
        traps->stepping = thread->stop.signal = 0;
    if (!is_trap(thread, TRAP_HWBKPT, &details))
        return NULL;
    /* The trap of a range that has gone is dropped; that of any other comes again. */
    thread->stop.signal = 0;
    return was_current ? take_trap(process, thread, (uintptr_t)details.si_addr) : NULL;
}

static struct pevkit_error *observe(struct watched_process *process,
                                    const struct tracer_event *event)
{
    struct traced_thread *thread = event->thread;
    struct process_traps *traps = process->source_state[SOURCE_TRAPS];
    if (!traps)
        return event->kind == TRACER_NEW && trapped_range(process, 0) ? spread_change(process)
                                                                      : NULL;
    if ((event->kind == TRACER_STOPPED && thread->stop.kind == TRACEE_EXEC) ||
        (event->kind == TRACER_GONE && process->traced->threads.count == 1)) {
        hash_map_deinit(&traps->threads);
        free(TAKE(process->source_state[SOURCE_TRAPS]));
    } else if (event->kind == TRACER_GONE) {
        hash_map_remove(&traps->threads, (uint64_t)thread->tid);
    } else if (event->kind == TRACER_LEAVING) {
        write_registers(process, thread->tid, UINT64_MAX);
    } else {
        return take_stop(process, thread);
    }
    return NULL;
}

const struct hit_source trap_source = {arm, disarm, observe, .needs_tracer = true};
#endif
