/*
 * Pausing at a hit on x86, where the access is over by then. Each slot is a perf event that sends
 * its thread a signal, which the tracer keeps back. The events close with this process, so they
 * cannot outlive their tracer as registers set through ptrace would.
 */
#ifdef __x86_64__
#include "kernel/perf_control.h"
#include "kernel/ring.h"
#include "kernel/task_traits.h"
#include "session/placement.h"
#include "watch/instruction.h"
#include "watch/process.h"
#include <fcntl.h>

enum {
    REGISTER_COUNT = 17,
    MOST_TRAPPED = 4,
    LONGEST_TRAPPED = 2048,
    GLIBC_SETXID_SIGNAL = 33,
};

struct trap_sample {
    struct perf_event_header header;
    uint64_t id;
    uint64_t pc;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
};

struct thread_range {
    struct watched_range *range; /* NULL if this place is free */
    struct slot_plan plan;
    int fds[MOST_TRAPPED];
    uint64_t ids[MOST_TRAPPED];
    struct slot_count counts[MOST_TRAPPED];
    uint64_t handled[MOST_TRAPPED]; /* seen, or known to be lost */
    uint32_t fired;                 /* the slots of the access being put together */
    bool is_counted;
    bool is_raced; /* another thread was paused while this one's hit waited */
};

/* The samples show whether the thread has run on, as it does while it blocks the signal. */
struct thread_traps {
    pid_t tid;
    int signal;
    int ring_fd;
    struct ring ring;
    struct thread_range ranges[MOST_TRAPPED];
};

#define for_each_range(item, traps)                                                                \
    for (struct thread_range * (item) = (traps)->ranges; (item) < (traps)->ranges + MOST_TRAPPED;  \
         (item)++)                                                                                 \
        if ((item)->range)

static struct thread_traps *traps_of(const struct watched_process *process, pid_t tid)
{
    const struct hash_map *threads = process->source_state[SOURCE_TRAPS];
    return threads ? hash_map_find_pointer(threads, (uint64_t)tid) : NULL;
}

/*
 * Nothing can block SIGSTOP, but only a program that dies with us may get it. Another needs a
 * signal that is harmless if we are gone. glibc lets no thread block its own, and its handler
 * ignores one from outside.
 */
static int choose_signal(const struct watched_process *process, const struct traced_thread *thread)
{
    if (session_target(process->watcher->session)->kind == TARGET_COMMAND)
        return SIGSTOP;
    struct task_signals signals = task_read_signals(thread->tid);
    /* A new thread blocks everything until it has started. */
    uint64_t blocked =
        thread->is_stopped && thread->stop.kind != TRACEE_SIGNAL ? 0 : signals.blocked;
    if ((signals.caught & ~blocked) >> (GLIBC_SETXID_SIGNAL - 1) & 1)
        return GLIBC_SETXID_SIGNAL;
    return (signals.caught | blocked) >> (SIGURG - 1) & 1 ? SIGWINCH : SIGURG;
}

static struct pevkit_error *open_on_thread(struct event_spec *spec, pid_t tid, int *fd)
{
    AUTO(pevkit_notices) struct pevkit_notices unused = {0};
    return event_open(spec, &(struct event_place){tid, -1, -1, 0}, &unused, fd);
}

static uint64_t read_count(int fd)
{
    struct perf_totals totals;
    return perf_control_read_totals(fd, 0, &totals) ? totals.count : 0;
}

static void close_slots(struct thread_range *armed)
{
    struct pevkit_watch *watch = armed->range->watch;
    for (size_t i = 0; i < armed->plan.count; i++) {
        /* A hit that comes as we leave is after the end, and no loss. */
        uint64_t count = read_count(armed->fds[i]);
        armed->counts[i].counted = count - (count == armed->handled[i] + 1);
        close_and_forget(&armed->fds[i]);
    }
    if (watch && armed->is_counted && !watch->watcher->stopped_thread)
        loss_add(&watch->loss, &armed->plan, armed->counts);
    armed->range = NULL;
}

static void destroy_traps(struct thread_traps *traps)
{
    for_each_range(armed, traps) close_slots(armed);
    ring_deinit(&traps->ring);
    close_and_forget(&traps->ring_fd);
    free(traps);
}

static struct pevkit_error *add_traps(struct watched_process *process,
                                      const struct traced_thread *thread,
                                      struct thread_traps **added)
{
    if (!process->source_state[SOURCE_TRAPS])
        TRY_ALLOC(process->source_state[SOURCE_TRAPS] = calloc(1, sizeof(struct hash_map)));
    AUTO_FREE struct thread_traps *traps = malloc(sizeof *traps);
    TRY_ALLOC(traps);
    *traps = (struct thread_traps){thread->tid, choose_signal(process, thread), .ring_fd = -1};
    TRY(hash_map_put_pointer(process->source_state[SOURCE_TRAPS], (uint64_t)thread->tid, traps));
    *added = TAKE(traps);
    struct event_spec spec = placement_dummy_spec();
    TRY(open_on_thread(&spec, thread->tid, &(*added)->ring_fd));
    return ring_map(&(*added)->ring, (*added)->ring_fd, ring_page_size());
}

static struct pevkit_error *open_slot(const struct thread_traps *traps, struct thread_range *armed,
                                      size_t index)
{
    struct event_spec spec = slot_spec(&armed->plan.slots[index]);
    spec.attr.sample_period = spec.attr.remove_on_exec = 1;
    spec.attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER;
    spec.attr.sample_regs_user = tracee_general_register_mask();
    TRY(open_on_thread(&spec, traps->tid, &armed->fds[index]));
    int fd = armed->fds[index];
    if (fcntl(fd, F_SETSIG, traps->signal) == 0 &&
        fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, traps->tid}) == 0 &&
        fcntl(fd, F_SETFL, O_ASYNC) == 0 && perf_control_redirect(fd, traps->ring_fd) &&
        perf_control_id(fd, &armed->ids[index]) && perf_control_enable(fd))
        return NULL;
    return error_system(errno, "cannot have thread %d pause at its hits", traps->tid);
}

static struct pevkit_error *open_range(struct watched_process *process,
                                       const struct traced_thread *thread,
                                       struct watched_range *range)
{
    struct thread_traps *traps = traps_of(process, thread->tid);
    if (!traps)
        TRY(add_traps(process, thread, &traps));
    struct thread_range *armed = traps->ranges;
    while (armed->range)
        armed++;
    *armed = (struct thread_range){
        .range = range, .fds = {-1, -1, -1, -1}, .is_counted = !thread->is_bystander};
    if (!slot_plan_make(&armed->plan, &process->watcher->hardware, range))
        return error_new(PEVKIT_ERROR_LIMIT, "it is too wide for the debug registers");
    for (size_t i = armed->plan.count; i-- > 0;)
        TRY(open_slot(traps, armed, i));
    return slot_plan_describe(&armed->plan, process, range, false);
}

static struct pevkit_error *arm_thread(struct watched_process *process,
                                       const struct traced_thread *thread,
                                       struct watched_range *range)
{
    struct pevkit_error *error = open_range(process, thread, range);
    if (error && (pevkit_error_errno(error) == ESRCH || task_has_exited(thread->tid, false)))
        pevkit_error_destroy(TAKE(error));
    return error;
}

static struct pevkit_error *arm(struct watched_process *process, struct watched_range *range)
{
    if (session_target(process->watcher->session)->kind == TARGET_COMMAND)
        tracer_tie(process->tracer, process->stopped);
    vector_for_each(thread, &process->traced->threads)
        TRY(arm_thread(process, *thread, range));
    /* A thread that is running may have written since the value was read. */
    if (range->value)
        tracee_read_some(watched_process_tid(process), range->address, range->value, range->size);
    return NULL;
}

static void disarm(struct watched_process *process, struct watched_range *range)
{
    vector_for_each(thread, &process->traced->threads) {
        struct thread_traps *traps = traps_of(process, (*thread)->tid);
        for (size_t i = 0; traps && i < MOST_TRAPPED; i++)
            if (traps->ranges[i].range == range)
                close_slots(&traps->ranges[i]);
    }
}

/*
 * Whether another thread has a hit that is not yet handled, and may so have made the value that was
 * just read. Reading a count interrupts that thread's CPU, which takes its trap first.
 */
static bool mark_racers(const struct watched_process *process, const struct thread_range *own)
{
    bool found = false;
    hash_map_for_each(entry, (const struct hash_map *)process->source_state[SOURCE_TRAPS]) {
        for_each_range(armed, (struct thread_traps *)entry->pointer)
        {
            for (size_t i = 0; armed != own && armed->range == own->range && i < armed->plan.count;
                 i++)
                if (read_count(armed->fds[i]) > armed->handled[i])
                    found = armed->is_raced = true;
        }
    }
    return found;
}

static struct pevkit_error *report(struct watched_process *process, struct traced_thread *thread,
                                   struct thread_range *armed, struct paused_access access)
{
    struct watched_range *range = access.range = armed->range;
    uint8_t bytes[LONGEST_TRAPPED];
    access.is_past = range->access != PEVKIT_ACCESS_EXECUTE;
    if (range->value) {
        access.bytes = bytes;
        access.size = range->size;
        memcpy(bytes, range->value, range->size);
        size_t size = tracee_read_some(thread->tid, range->address, bytes, range->size);
        access.values_are_unsure = mark_racers(process, armed) || armed->is_raced ||
                                   size < range->size || !access.stack_pointer;
        armed->is_raced = !access.stack_pointer;
    }
    struct instruction_facts facts = {.updates_memory = true};
    if (slot_plan_saw_write(&armed->plan, armed->fired)) {
        struct code_window window;
        code_window_read(&window, thread->tid, access.pc);
        TRY(instruction_before(&window, &facts));
    }
    if (facts.updates_memory)
        return source_report(process, thread, &access);
    if (range->value)
        memcpy(range->value, bytes, range->size);
    return NULL;
}

/* Hooks come last, since they may change the ranges. */
static struct pevkit_error *report_access(struct watched_process *process,
                                          struct traced_thread *thread, struct thread_traps *traps,
                                          const struct trap_sample *sample, uint64_t stack_pointer)
{
    struct paused_access access = {
        .registers = sample->registers, .pc = sample->pc, .stack_pointer = stack_pointer};
    const struct watched_range *hook = NULL;
    for_each_range(armed, traps)
    {
        if (armed->fired && armed->range->watch)
            TRY(report(process, thread, armed, access));
        else if (armed->fired)
            hook = armed->range;
        armed->fired = 0;
    }
    return hook ? source_reach_hook(process, hook) : NULL;
}

static bool find_slot(struct thread_traps *traps, uint64_t id, struct thread_range **found,
                      size_t *slot)
{
    for_each_range(armed, traps)
    {
        for (*slot = 0, *found = armed; *slot < armed->plan.count; ++*slot)
            if (armed->ids[*slot] == id)
                return true;
    }
    return false;
}

static void skip_lost(struct thread_traps *traps)
{
    for_each_range(armed, traps)
    {
        for (size_t i = 0; i < armed->plan.count; i++)
            armed->handled[i] = read_count(armed->fds[i]);
        armed->is_raced = true;
    }
}

static bool next_sample(struct thread_traps *traps, struct trap_sample *sample)
{
    struct ring_scratch scratch;
    for (const struct perf_event_header *record; (record = ring_peek(&traps->ring, &scratch));) {
        ring_advance(&traps->ring, record);
        if (record->type == PERF_RECORD_SAMPLE && record->size == sizeof *sample) {
            memcpy(sample, record, sizeof *sample);
            return true;
        }
    }
    return false;
}

/* The stack pointer, if the thread is stopped just where the sample was taken; else 0. */
static uint64_t stack_if_still_at(const struct traced_thread *thread,
                                  const struct trap_sample *sample)
{
    machine_registers registers;
    uint64_t now[MOST_SAMPLED_REGISTERS];
    if (!thread->is_stopped || !tracee_get_registers(thread->tid, &registers))
        return 0;
    tracee_sample_registers(&registers, tracee_general_register_mask(), now);
    bool is_there = memcmp(now, sample->registers, sizeof sample->registers) == 0;
    return is_there ? tracee_stack_pointer(&registers) : 0;
}

static struct pevkit_error *take_samples(struct watched_process *process,
                                         struct traced_thread *thread, struct thread_traps *traps)
{
    bool was_full = ring_begin(&traps->ring) + 2 * sizeof(struct trap_sample) > traps->ring.size;
    struct trap_sample first = {0};
    for (struct trap_sample sample; next_sample(traps, &sample);) {
        struct thread_range *armed;
        size_t slot;
        if (!find_slot(traps, sample.id, &armed, &slot))
            continue;
        bool joins = !(armed->fired >> slot & 1) &&
                     memcmp(first.registers, sample.registers, sizeof first.registers) == 0;
        if (first.id && !joins)
            TRY(report_access(process, thread, traps, &first, 0));
        if (!find_slot(traps, sample.id, &armed, &slot))
            continue;
        first = sample;
        armed->fired |= 1U << slot;
        armed->counts[slot].seen++;
        armed->handled[slot]++;
    }
    ring_end(&traps->ring);
    if (was_full)
        skip_lost(traps);
    return first.id
               ? report_access(process, thread, traps, &first, stack_if_still_at(thread, &first))
               : NULL;
}

static struct pevkit_error *close_thread(struct watched_process *process,
                                         struct traced_thread *thread, struct thread_traps *traps)
{
    for_each_range(armed, traps)
    {
        for (size_t i = 0; i < armed->plan.count; i++)
            (void)!perf_control_disable(armed->fds[i]);
        if (!armed->range->watch)
            close_slots(armed);
    }
    struct pevkit_error *error = traps->ring.page ? take_samples(process, thread, traps) : NULL;
    for_each_range(armed, traps) close_slots(armed);
    return error;
}

static void forget_threads(struct watched_process *process)
{
    struct hash_map *threads = TAKE(process->source_state[SOURCE_TRAPS]);
    if (!threads)
        return;
    hash_map_for_each(entry, threads)
        destroy_traps(entry->pointer);
    hash_map_deinit(threads);
    free(threads);
}

static bool is_our_signal(const struct traced_thread *thread, const struct thread_traps *traps)
{
    siginfo_t details;
    return thread->stop.signal == traps->signal && tracee_signal_details(thread->tid, &details) &&
           details.si_code == POLL_IN;
}

static struct pevkit_error *observe(struct watched_process *process,
                                    const struct tracer_event *event)
{
    struct traced_thread *thread = event->thread;
    struct thread_traps *traps = traps_of(process, thread->tid);
    struct pevkit_error *error = NULL;
    if (event->kind == TRACER_NEW) {
        vector_for_each(range, &process->ranges)
            if ((*range)->source == SOURCE_TRAPS)
                TRY(arm_thread(process, thread, *range));
    } else if (event->kind == TRACER_STOPPED && thread->stop.kind == TRACEE_EXEC) {
        forget_threads(process);
    } else if (event->kind == TRACER_STOPPED && traps && is_our_signal(thread, traps)) {
        thread->stop.signal = 0;
        error = take_samples(process, thread, traps);
    } else if (event->kind != TRACER_STOPPED && traps) {
        error = close_thread(process, thread, traps);
    }
    if (event->kind == TRACER_GONE && traps) {
        hash_map_remove(process->source_state[SOURCE_TRAPS], (uint64_t)thread->tid);
        destroy_traps(traps);
    }
    if (event->kind == TRACER_GONE && process->traced->threads.count == 1)
        forget_threads(process);
    return error;
}

const struct hit_source trap_source = {arm, disarm, observe, .needs_tracer = true};
#endif
