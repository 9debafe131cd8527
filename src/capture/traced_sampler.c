#include "capture/traced_sampler.h"

#include "base/clock.h"
#include "capture/call_guard.h"
#include "kernel/task_waits.h"
#include "profile/model.h"
#include <sys/mman.h>
#include <sys/syscall.h>

struct time_owed {
    int64_t ns[TIME_KIND_COUNT];
};

struct sampled_thread {
    struct traced_thread *traced;
    struct call_guard guard;
    struct described_name name;
    int times_fd;
    struct task_times times;
    uint64_t settled_ns;
    bool is_job_stopped;
    bool is_known_asleep; /* at some time since the last settling */
    struct time_owed in_calls;
    struct time_owed in_code;
    machine_registers entry_registers;
    struct stack_snapshot wait; /* of a long call, in case the thread never returns from it */
};

void traced_sampler_deinit(struct traced_sampler *sampler)
{
    hash_map_deinit(&sampler->threads);
    buffer_deinit(&sampler->stack.bytes);
}

/* Gives the time since the last settling. A thread that had one turn on a CPU never slept. */
static struct time_owed settle(const struct traced_sampler *sampler, struct sampled_thread *thread,
                               uint64_t now)
{
    struct task_times times = thread->times;
    (void)!task_read_times(thread->times_fd, &times);
    struct time_owed owed = {{(int64_t)(times.running_ns - thread->times.running_ns),
                              (int64_t)(times.runnable_ns - thread->times.runnable_ns)}};
    bool may_sleep = thread->guard.is_in_call || thread->guard.free_until;
    bool has_slept =
        thread->is_known_asleep || (may_sleep && times.turns > thread->times.turns + 1);
    thread->is_known_asleep = false;
    owed.ns[has_slept ? TIME_BLOCKED : TIME_STOPPED] +=
        (int64_t)(now - thread->settled_ns) - owed.ns[TIME_RUNNING] - owed.ns[TIME_RUNNABLE];
    bool counts = thread->settled_ns && now >= sampler->start_ns;
    thread->times = times;
    thread->guard.ran_ns = times.running_ns;
    thread->settled_ns = now;
    return counts ? owed : (struct time_owed){0};
}

static void add_owed(struct time_owed *sum, struct time_owed more)
{
    for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++)
        sum->ns[kind] += more.ns[kind];
}

static struct pevkit_error *take_snapshot(struct traced_sampler *sampler,
                                          struct sampled_thread *thread,
                                          struct stack_snapshot *snapshot, uint64_t now)
{
    const struct traced_thread *traced = thread->traced;
    struct described_mappings *mappings = traced->process->state;
    TRY(describe_name(&sampler->describer, traced, &thread->name, false, now));
    TRY(describe_mappings(&sampler->describer, traced, mappings, now));
    snapshot->bytes.size = 0;
    if (!buffer_reserve(&snapshot->bytes, sampler->stack_bytes + 1))
        return error_no_memory();
    snapshot->bytes.size = tracee_read_some(traced->tid, tracee_stack_pointer(&snapshot->registers),
                                            snapshot->bytes.bytes, sampler->stack_bytes);
    snapshot->is_set = true;
    return NULL;
}

static struct pevkit_error *add_samples(struct traced_sampler *sampler,
                                        const struct sampled_thread *thread, enum time_kind kind,
                                        const struct stack_snapshot *snapshot, struct tally paid)
{
    const struct made_event *event = &sampler->events[kind];
    struct pevkit_record record =
        made_event_sample(event, (uint32_t)thread->traced->process->pid,
                          (uint32_t)thread->traced->tid, thread->settled_ns);
    uint64_t registers[MOST_SAMPLED_REGISTERS];
    record.sample.period = paid.weight / paid.samples;
    if (snapshot->is_set) {
        tracee_sample_registers(&snapshot->registers, event->attr.sample_regs_user, registers);
        record.sample.ip = tracee_pc(&snapshot->registers);
        record.sample.user_abi = PERF_SAMPLE_REGS_ABI_64;
        record.sample.user_registers = registers;
        record.sample.user_stack = snapshot->bytes.bytes;
        record.sample.user_stack_size = snapshot->bytes.size;
    }
    return record_queue_add(sampler->describer.queue, &record, paid.samples);
}

/* Running time is paid in whole periods, so that counts of samples are shares of the CPU too. */
static struct pevkit_error *pay(struct traced_sampler *sampler, struct sampled_thread *thread,
                                struct time_owed *owed, const struct stack_snapshot *snapshot,
                                uint64_t least_ns)
{
    for (enum time_kind kind = 0; kind < (sampler->wall ? TIME_KIND_COUNT : 1); kind++) {
        if (owed->ns[kind] < (int64_t)least_ns || (kind == TIME_STOPPED && snapshot->is_set))
            continue;
        struct tally paid = {1, (uint64_t)owed->ns[kind]};
        if (kind == TIME_RUNNING && least_ns == sampler->period_ns) {
            paid.samples = paid.weight / sampler->period_ns;
            paid.weight = paid.samples * sampler->period_ns;
        }
        owed->ns[kind] -= (int64_t)paid.weight;
        TRY(add_samples(sampler, thread, kind, snapshot, paid));
    }
    return NULL;
}

static struct pevkit_error *pay_here(struct traced_sampler *sampler, struct sampled_thread *thread,
                                     struct time_owed *owed)
{
    int64_t most = owed->ns[TIME_RUNNING];
    if (sampler->wall)
        most = MAXIMUM(most, MAXIMUM(owed->ns[TIME_RUNNABLE], owed->ns[TIME_BLOCKED]));
    if (most < (int64_t)sampler->period_ns || record_queue_is_full(sampler->describer.queue) ||
        !tracee_get_registers(thread->traced->tid, &sampler->stack.registers))
        return NULL;
    TRY(take_snapshot(sampler, thread, &sampler->stack, thread->settled_ns));
    return pay(sampler, thread, owed, &sampler->stack, sampler->period_ns);
}

/* A thread that runs free is blocked where it was last seen to be. */
static struct pevkit_error *pay_for_last_wait(struct traced_sampler *sampler,
                                              struct sampled_thread *thread)
{
    if (!thread->wait.is_set)
        return NULL;
    struct time_owed owed = {.ns[TIME_BLOCKED] = thread->in_calls.ns[TIME_BLOCKED]};
    TRY(pay(sampler, thread, &owed, &thread->wait, sampler->period_ns));
    thread->in_calls.ns[TIME_BLOCKED] = owed.ns[TIME_BLOCKED];
    return NULL;
}

static void note_call(struct sampled_thread *thread)
{
    const struct tracee_call *call = &thread->guard.call;
    struct described_mappings *mappings = thread->traced->process->state;
    if ((call->number == SYS_mmap || call->number == SYS_mprotect) &&
        (call->arguments[2] & PROT_EXEC))
        mappings->is_current = false;
    if (call->number == SYS_prctl)
        thread->name.next_reading_ns = 0;
    mappings->misses_calls |= thread->guard.free_until != 0;
    thread->wait.is_set = false;
}

static struct pevkit_error *note_exec(struct traced_sampler *sampler, struct sampled_thread *thread,
                                      uint64_t now)
{
    struct described_mappings *mappings = thread->traced->process->state;
    hash_map_deinit(&mappings->known);
    *mappings = (struct described_mappings){0};
    thread->wait.is_set = false;
    return describe_name(&sampler->describer, thread->traced, &thread->name, true, now);
}

/*
 * A stop costs the thread some CPU time too, which is no part of its profile. Says whether it ran
 * for longer than that, and so has left the place of its last stop.
 */
static bool owe(struct traced_sampler *sampler, struct sampled_thread *thread,
                struct time_owed owed, bool was_in_call)
{
    int64_t *ran = &owed.ns[TIME_RUNNING];
    if (*ran > 0)
        sampler->stop_cost_ns = MINIMUM(sampler->stop_cost_ns, *ran);
    bool has_moved = *ran > 2 * sampler->stop_cost_ns;
    int64_t cost = MINIMUM(*ran, sampler->stop_cost_ns);
    *ran -= cost;
    owed.ns[TIME_STOPPED] += cost;
    thread->in_calls.ns[TIME_BLOCKED] += owed.ns[TIME_BLOCKED];
    owed.ns[TIME_BLOCKED] = 0;
    add_owed(!was_in_call && has_moved ? &thread->in_code : &thread->in_calls, owed);
    return has_moved;
}

static struct pevkit_error *handle_stop(struct traced_sampler *sampler, struct tracer *tracer,
                                        struct sampled_thread *thread, uint64_t now)
{
    struct traced_thread *traced = thread->traced;
    if (traced->stop.kind == TRACEE_EXEC) {
        close_and_forget(&thread->times_fd);
        thread->times_fd = task_open_times(traced->tid);
    }
    bool was_in_call = thread->guard.is_in_call;
    bool was_job_stopped = thread->is_job_stopped;
    bool was_free = thread->guard.free_until != 0;
    struct time_owed owed = settle(sampler, thread, now);
    thread->is_known_asleep = thread->is_job_stopped = traced->stop.kind == TRACEE_GROUP_STOP;
    enum guarded_stop stop = call_guard_handle(&thread->guard, tracer, traced, now);
    bool has_moved = owe(sampler, thread, owed, was_in_call);
    if (was_free)
        TRY(pay_for_last_wait(sampler, thread));
    if (traced->stop.kind == TRACEE_EXEC)
        TRY(note_exec(sampler, thread, now));
    thread->wait.is_set &= stop != GUARDED_ENTRY;
    if (stop == GUARDED_ENTRY && sampler->wall)
        (void)!tracee_get_registers(traced->tid, &thread->entry_registers);
    if (stop == GUARDED_EXIT)
        note_call(thread);
    if (thread->guard.is_foreign)
        return NULL;
    if (stop == GUARDED_EXIT || was_job_stopped)
        return pay_here(sampler, thread, &thread->in_calls);
    if (stop == GUARDED_INTERRUPTION && has_moved)
        return pay_here(sampler, thread, &thread->in_code);
    return NULL;
}

/* For a thread that runs free. Its figures are exact while it is blocked. */
static struct pevkit_error *look_for_wait(struct traced_sampler *sampler,
                                          struct sampled_thread *thread, uint64_t now)
{
    struct task_times times;
    struct task_place place;
    if (thread->guard.is_interrupted || !task_read_times(thread->times_fd, &times) ||
        times.turns == thread->times.turns || !task_read_wait_place(thread->traced->tid, &place))
        return NULL;
    thread->is_known_asleep = true;
    owe(sampler, thread, settle(sampler, thread, now), false);
    TRY(pay_for_last_wait(sampler, thread));
    thread->is_known_asleep = true;
    thread->wait.registers = tracee_registers_at(place.stack_pointer, place.pc);
    TRY(take_snapshot(sampler, thread, &thread->wait, now));
    uint64_t turns = times.turns;
    thread->wait.is_set = task_read_times(thread->times_fd, &times) && times.turns == turns;
    return NULL;
}

static struct pevkit_error *note_long_call(struct traced_sampler *sampler,
                                           struct sampled_thread *thread, uint64_t now)
{
    if (!thread->guard.is_in_call || thread->guard.call.number < 0 || thread->wait.is_set ||
        now - thread->settled_ns < sampler->period_ns)
        return NULL;
    struct task_place place;
    if (!task_read_wait_place(thread->traced->tid, &place))
        return NULL;
    thread->is_known_asleep = true;
    thread->wait.registers = thread->entry_registers;
    return take_snapshot(sampler, thread, &thread->wait, now);
}

static struct pevkit_error *handle_tick(struct traced_sampler *sampler, uint64_t now)
{
    hash_map_for_each(entry, &sampler->threads) {
        struct sampled_thread *thread = entry->pointer;
        if (thread->traced->awaits_exec)
            continue;
        call_guard_interrupt(&thread->guard, thread->traced);
        if (sampler->wall)
            TRY((thread->guard.free_until ? look_for_wait : note_long_call)(sampler, thread, now));
    }
    return NULL;
}

static struct pevkit_error *add_thread(struct traced_sampler *sampler,
                                       const struct tracer_event *event, uint64_t now)
{
    struct traced_thread *traced = event->thread;
    if (!traced->process->state)
        TRY_ALLOC(traced->process->state = calloc(1, sizeof(struct described_mappings)));
    struct sampled_thread *thread = traced->state = calloc(1, sizeof *thread);
    TRY_ALLOC(thread);
    thread->traced = traced;
    thread->times_fd = task_open_times(traced->tid);
    if (thread->times_fd < 0 && !event->creator)
        return error_system(errno, "cannot read the command's /proc/PID/schedstat");
    thread->in_code.ns[TIME_RUNNING] = sampler->unpaid_ns;
    sampler->unpaid_ns = 0;
    TRY(hash_map_put_pointer(&sampler->threads, (uintptr_t)thread, thread));
    if (!event->creator)
        return NULL;
    traced->pace = TRACEE_RUN_TO_SYSCALL;
    settle(sampler, thread, now);
    return describe_task(&sampler->describer, PERF_RECORD_FORK, traced, event->creator, now);
}

/* Wall time is paid in full. Otherwise less than a period goes on, so short processes add up. */
static struct pevkit_error *pay_at_the_end(struct traced_sampler *sampler,
                                           struct sampled_thread *thread, uint64_t now)
{
    owe(sampler, thread, settle(sampler, thread, now), thread->guard.is_in_call);
    if (sampler->wall && thread->wait.is_set)
        TRY(pay(sampler, thread, &thread->in_calls, &thread->wait, 1));
    add_owed(&thread->in_code, thread->in_calls);
    TRY(pay(sampler, thread, &thread->in_code, &(struct stack_snapshot){0},
            sampler->wall ? 1 : sampler->period_ns));
    sampler->unpaid_ns += sampler->wall ? 0 : thread->in_code.ns[TIME_RUNNING];
    return describe_task(&sampler->describer, PERF_RECORD_EXIT, thread->traced, thread->traced,
                         now);
}

static struct pevkit_error *remove_thread(struct traced_sampler *sampler,
                                          struct traced_thread *traced, uint64_t now)
{
    AUTO_FREE struct sampled_thread *thread = TAKE(traced->state);
    struct pevkit_error *error = NULL;
    if (thread) {
        error = traced->awaits_exec ? NULL : pay_at_the_end(sampler, thread, now);
        hash_map_remove(&sampler->threads, (uintptr_t)thread);
        close_and_forget(&thread->times_fd);
        buffer_deinit(&thread->wait.bytes);
    }
    struct described_mappings *mappings = traced->process->state;
    if (mappings && traced->process->threads.count == 1) {
        hash_map_deinit(&mappings->known);
        free(TAKE(traced->process->state));
    }
    return error;
}

struct pevkit_error *traced_sampler_handle(void *context, struct tracer *tracer,
                                           const struct tracer_event *event)
{
    struct traced_sampler *sampler = context;
    struct sampled_thread *thread = event->thread ? event->thread->state : NULL;
    uint64_t now = clock_now_ns();
    if (event->kind == TRACER_NEW && event->thread)
        return add_thread(sampler, event, now);
    if (event->kind == TRACER_GONE && event->thread)
        return remove_thread(sampler, event->thread, now);
    if (event->kind == TRACER_TICK)
        return handle_tick(sampler, now);
    if (event->kind == TRACER_LEAVING && thread)
        call_guard_leave(&thread->guard, tracer, event->thread);
    if (event->kind == TRACER_STOPPED && thread && !event->thread->awaits_exec)
        return handle_stop(sampler, tracer, thread, now);
    return NULL;
}
