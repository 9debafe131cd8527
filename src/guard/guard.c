#include "base/clock.h"
#include "base/text.h"
#include "guard/bounce.h"
#include "guard/calls.h"
#include "guard/fault.h"
#include "guard/space.h"
#include <sched.h>
#include <sys/syscall.h>

bool guard_check(struct guard *guard, struct pevkit_error *error)
{
    if (guard->failure)
        return !error_discard(error);
    guard->failure = error;
    return !error;
}

struct pevkit_error *guard_create(const struct guard_client *client, struct guard **guard)
{
    AUTO(guard) struct guard *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->client = *client;
    TRY(decoder_create(&created->decoder));
    *guard = TAKE(created);
    return NULL;
}

static struct guarded_thread *find_thread(const struct guard *guard,
                                          const struct traced_thread *traced)
{
    return hash_map_find_pointer(&guard->threads, (uintptr_t)traced);
}

/* A space without threads is destroyed, on failure too. */
static struct pevkit_error *add_thread(struct guarded_thread model, struct guarded_thread **added)
{
    AUTO(space) struct space *unused = model.space->thread_count ? NULL : model.space;
    AUTO_FREE struct guarded_thread *thread = malloc(sizeof *thread);
    TRY_ALLOC(thread);
    *thread = model;
    thread->mask_is_stale = true;
    TRY(hash_map_put_pointer(&model.guard->threads, (uintptr_t)model.traced, thread));
    model.traced->pace = TRACEE_RUN_TO_SYSCALL;
    model.space->thread_count++;
    unused = NULL;
    *added = TAKE(thread);
    return NULL;
}

static void remove_thread(struct guarded_thread *thread)
{
    hash_map_remove(&thread->guard->threads, (uintptr_t)thread->traced);
    scratch_release(thread);
    space_set_opener(thread, false);
    if (--thread->space->thread_count == 0) {
        space_count_unguarded_time(thread->guard, thread->space);
        space_destroy(thread->space);
    }
    vector_deinit(&thread->bounce.pieces);
    buffer_deinit(&thread->bounce.copies);
    free(thread);
}

void guard_destroy(struct guard *guard)
{
    if (!guard)
        return;
    for (const struct hash_entry *entry; (entry = hash_map_next(&guard->threads, NULL));)
        remove_thread(entry->pointer);
    hash_map_deinit(&guard->threads);
    decoder_destroy(guard->decoder);
    buffer_deinit(&guard->old_bytes);
    free(guard);
}

static void read_mask_if_stale(struct guarded_thread *thread)
{
    uint64_t mask;
    if (!thread->mask_is_stale || !tracee_get_signal_mask(thread->traced->tid, &mask))
        return;
    thread->blocks_faults = mask & signal_bit(SIGSEGV);
    thread->mask_is_stale = false;
}

static bool ask_signal_settings(struct injection *injection)
{
    struct guarded_thread *thread = injection->thread;
    struct {
        struct signal_action action;
        stack_t stack;
    } answers = {0};
    uint64_t at;
    int64_t result;
    if (!scratch_take(thread, injection, sizeof answers, &at) ||
        !injection_require(injection,
                           (struct system_call){SYS_rt_sigaction, {SIGSEGV, 0, at, sizeof at}},
                           &result) ||
        !injection_require(injection,
                           (struct system_call){SYS_sigaltstack, {0, at + sizeof answers.action}},
                           &result))
        return false;
    scratch_release(thread);
    space_read(thread->space, at, &answers, sizeof answers);
    thread->fault_action = answers.action;
    thread->signal_stack_start = (uintptr_t)answers.stack.ss_sp;
    thread->signal_stack_end = thread->signal_stack_start + answers.stack.ss_size;
    return true;
}

/* Each must stop once, since only then can it be made to stop at system calls. */
static struct pevkit_error *enrol_others(struct guarded_thread *first)
{
    struct guard *guard = first->guard;
    vector_for_each(item, &first->traced->process->threads) {
        struct traced_thread *traced = *item;
        struct guarded_thread *thread;
        if (traced == first->traced)
            continue;
        TRY(add_thread((struct guarded_thread){guard, traced, first->space,
                                               .fault_action = first->fault_action},
                       &thread));
        bool was_running = !traced->is_stopped;
        if (was_running && !(tracee_interrupt(traced->tid) && tracer_await(guard->tracer, traced)))
            continue;
        tracer_tie(guard->tracer, traced);
        read_mask_if_stale(thread);
        if (was_running)
            tracer_put_back(guard->tracer, traced);
    }
    return NULL;
}

struct pevkit_error *guard_add(struct guard *guard, struct tracer *tracer,
                               struct traced_thread *traced, const struct guard_range *range)
{
    guard->tracer = tracer;
    struct guarded_thread *thread = find_thread(guard, traced);
    bool is_first = !thread;
    if (is_first) {
        struct space *space;
        TRY(space_create(traced->tid, NULL, &space));
        TRY(add_thread((struct guarded_thread){guard, traced, .space = space}, &thread));
        tracer_tie(tracer, traced);
        read_mask_if_stale(thread);
    }
    AUTO(injection) struct injection injection = {0};
    if (!injection_begin(&injection, thread))
        return NULL;
    if (is_first && ask_signal_settings(&injection))
        guard_check(guard, enrol_others(thread));
    space_pause_others(thread);
    thread->may_be_running = traced->is_stopped && space_open(&injection);
    if (thread->may_be_running) {
        guard_check(guard, space_add_range(thread, range));
        thread->may_be_running = space_close(&injection) && injection_end(&injection);
    }
    return TAKE(guard->failure);
}

void guard_remove(struct guard *guard, const struct traced_thread *traced, size_t id)
{
    const struct guarded_thread *thread = find_thread(guard, traced);
    struct space *space = thread ? thread->space : NULL;
    for (size_t i = 0; space && i < space->ranges.count; i++)
        if (space->ranges.items[i].id == id)
            space->ranges.items[i] = space->ranges.items[--space->ranges.count];
}

static struct pevkit_error *adopt(const struct guarded_thread *creator,
                                  struct traced_thread *traced, struct guarded_thread **thread)
{
    struct guarded_thread model = {creator->guard, traced, creator->space,
                                   .fault_action = creator->fault_action};
    if (traced->process != creator->traced->process) {
        model.signal_stack_start = creator->signal_stack_start;
        model.signal_stack_end = creator->signal_stack_end;
        if (!(calls_clone_request(creator).flags & CLONE_VM))
            TRY(space_create(traced->tid, creator->space, &model.space));
    }
    return add_thread(model, thread);
}

/* The handler's mask is read at one more stop, which comes before its first instruction. */
static void pass_signal_on(struct guarded_thread *thread)
{
    struct traced_thread *traced = thread->traced;
    machine_registers registers;
    if (tracee_get_registers(traced->tid, &registers) &&
        calls_signal_frame_is_guarded(thread, tracee_stack_pointer(&registers))) {
        space_set_opener(thread, true);
        if (!thread->space->is_open) {
            /* The signal is put back in its queue, and comes again at once. */
            thread->has_own_fault = traced->stop.signal == SIGSEGV;
            space_pause_others(thread);
            thread->may_be_running = space_open_with(thread);
            return;
        }
    }
    if (traced->stop.signal == SIGSEGV && (thread->fault_action.flags & SA_RESETHAND))
        thread->fault_action.handler = (uintptr_t)SIG_DFL;
    thread->is_entering_handler = tracee_interrupt(traced->tid);
}

static void handle_stop(struct guarded_thread *thread)
{
    struct tracee_stop stop = thread->traced->stop;
    if (thread->is_entering_handler) {
        thread->is_entering_handler = thread->has_temporary_mask = false;
        thread->mask_is_stale = true;
        space_set_opener(thread, false);
    }
    if (stop.kind == TRACEE_SYSCALL)
        calls_handle_stop(thread);
    else if (stop.signal && !(stop.signal == SIGSEGV && fault_handle(thread)))
        pass_signal_on(thread);
}

/* Whichever thread is next to run the program's code closes pages that another left open. */
static void prepare_to_resume(struct guarded_thread *thread)
{
    struct space *space = thread->space;
    enum tracee_stop_kind kind = thread->traced->stop.kind;
    thread->may_be_running =
        thread->traced->is_stopped && !thread->is_in_call && kind != TRACEE_GROUP_STOP;
    if (!thread->may_be_running)
        return;
    read_mask_if_stale(thread);
    if (thread->is_entering_handler || thread->has_temporary_mask || thread->is_opener)
        return;
    if (space_close_with(thread) && space->is_open && !space->is_deserted &&
        !space->unguarded_since)
        space->unguarded_since = clock_now_ns();
}

static void leave(struct guarded_thread *thread)
{
    struct space *space = thread->space;
    bounce_cancel(thread);
    if (!space_open_with(thread))
        return;
    space->is_retired = space->is_deserted = true;
    space_count_unguarded_time(thread->guard, space);
}

struct pevkit_error *guard_handle(struct guard *guard, struct tracer *tracer,
                                  const struct tracer_event *event)
{
    guard->tracer = tracer;
    struct guarded_thread *thread = find_thread(guard, event->thread);
    const struct guarded_thread *creator = find_thread(guard, event->creator);
    if (event->kind == TRACER_NEW && creator)
        TRY(adopt(creator, event->thread, &thread));
    if (!thread)
        return NULL;
    if (event->kind == TRACER_GONE || event->thread->stop.kind == TRACEE_EXEC) {
        event->thread->pace = TRACEE_RUN;
        remove_thread(thread);
    } else if (event->kind == TRACER_LEAVING) {
        leave(thread);
    } else {
        if (event->kind == TRACER_STOPPED && event->thread->is_stopped)
            handle_stop(thread);
        prepare_to_resume(thread);
    }
    return TAKE(guard->failure);
}

bool guard_shares_pages(const struct guard *guard, const struct traced_thread *traced,
                        uint64_t address, uint64_t size)
{
    const struct guarded_thread *thread = find_thread(guard, traced);
    return thread && space_denies(thread->space, address, size, PROT_WRITE);
}

bool guard_read(const struct guard *guard, const struct traced_thread *traced, uint64_t address,
                void *bytes, size_t size)
{
    const struct guarded_thread *thread = find_thread(guard, traced);
    return thread && space_read(thread->space, address, bytes, size);
}

uint64_t guard_unguarded_ns(const struct guard *guard)
{
    return guard->unguarded_ns;
}

bool guard_may_have_missed(const struct guard *guard)
{
    return guard->unguarded_ns || guard->may_have_missed_calls;
}

struct pevkit_error *guard_add_notices(const struct guard *guard, struct pevkit_notices *notices)
{
    if (guard->unguarded_ns)
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                        "the program ran unguarded for %s, %s; hits may be missing",
                        text_of_duration(guard->unguarded_ns).text,
                        guard->reason_to_retire ?: "while the kernel needed the guarded pages"));
    if (guard->unseen_calls)
        TRY(notices_add(
            notices, guard->may_have_missed_calls ? PEVKIT_NOTICE_INCOMPLETE : PEVKIT_NOTICE_ADVICE,
            "what the kernel read or wrote in a guarded range could not be seen in %s "
            "of the system calls",
            text_of_count(guard->unseen_calls).text));
    if (guard->unknown_instructions)
        TRY(notices_add(
            notices, PEVKIT_NOTICE_INCOMPLETE,
            "%s of the accesses in or beside a guarded range could not be decoded; those are "
            "judged by their first byte and by what they changed",
            text_of_count(guard->unknown_instructions).text));
    if (guard->has_lost_pages)
        TRY(notices_add(notices, PEVKIT_NOTICE_ADVICE,
                        "the program unmapped or moved guarded pages, which ended their watch"));
    return NULL;
}
