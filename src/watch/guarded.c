/* Ranges that are too wide for the debug registers, watched by guarding their pages. */
#include "watch/guarded.h"

#include "session/target.h"
#include "watch/process.h"

#if defined(__x86_64__) || defined(__aarch64__)

#include "guard/guard.h"

#define GUARD_METHOD "guarded pages"

static struct watched_range *find_range(const struct watched_process *process, size_t id)
{
    vector_for_each(range, &process->ranges)
        if ((*range)->source == SOURCE_GUARD && (*range)->watch->index == id)
            return *range;
    return NULL;
}

static struct pevkit_error *report(void *context, const struct guard_hit *hit)
{
    const struct pevkit_watcher *watcher = context;
    struct watched_process *process = hit->thread->process->state;
    struct watched_range *range = find_range(process, hit->range->id);
    if (!range || (watcher->options.exclude_user && !hit->by_kernel))
        return NULL;
    uint64_t sampled[MOST_SAMPLED_REGISTERS];
    tracee_sample_registers(hit->registers, tracee_general_register_mask(), sampled);
    struct paused_access access = {.range = range,
                                   .registers = sampled,
                                   .pc = tracee_pc(hit->registers),
                                   .stack_pointer = tracee_stack_pointer(hit->registers),
                                   .offset = hit->address - range->address,
                                   .size = hit->size};
    AUTO_FREE uint8_t *bytes = NULL;
    if (range->value) {
        TRY_ALLOC(access.bytes = bytes = calloc(1, hit->size));
        access.values_are_unsure =
            !guard_read(watcher->guard, hit->thread, hit->address, bytes, hit->size);
        memcpy(range->value + access.offset, hit->old_bytes ? hit->old_bytes : bytes, hit->size);
    }
    return source_report(process, hit->thread, &access);
}

static struct pevkit_error *check_target(const struct watched_process *process,
                                         const struct watched_range *range)
{
    const struct target *target = session_target(process->watcher->session);
    if (!process->traced || range->is_in_kernel ||
        (target->kind != TARGET_COMMAND && !process->watcher->options.owns_target))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_LIMIT, "it is too wide for the debug registers, and only the "
                                          "pages of a launched program can be guarded"),
            "Watch an element or a member, or start the program under pevkit, after --.");
    if (!target->inherit || target->cpus_given ||
        (target->kind != TARGET_COMMAND && !target->pids.list.count))
        return error_new(PEVKIT_ERROR_USAGE, "it is too wide for the debug registers, and pages "
                                             "cannot be guarded for only some threads or CPUs");
    return NULL;
}

static struct pevkit_error *add(struct watched_process *process, struct traced_thread *thread,
                                struct watched_range *range, const char *why)
{
    struct guard *guard = process->watcher->guard;
    TRY(guard_add(guard, process->tracer, thread,
                  &(struct guard_range){range->address, range->size,
                                        range->access & PEVKIT_ACCESS_READ,
                                        range->access & PEVKIT_ACCESS_WRITE, range->watch->index}));
    if (range->value)
        (void)!guard_read(guard, thread, range->address, range->value, range->size);
    return source_describe(process, range, GUARD_METHOD, why, true);
}

static const char *const shares_pages = "since it shares a page with a range that is guarded";

/* The guard makes some accesses in the program's stead, and a debug register would miss those. */
static struct pevkit_error *take_over_neighbours(struct watched_process *process,
                                                 struct traced_thread *thread)
{
    vector_for_each(item, &process->ranges) {
        struct watched_range *range = *item;
        if (range->source == SOURCE_GUARD || !guarded_is_beside(process, range))
            continue;
        hit_sources[range->source]->disarm(process, range);
        range->source = SOURCE_GUARD;
        free(TAKE(range->watch->method));
        TRY(add(process, thread, range, shares_pages));
        return take_over_neighbours(process, thread);
    }
    return NULL;
}

static struct pevkit_error *arm(struct watched_process *process, struct watched_range *range)
{
    struct pevkit_watcher *watcher = process->watcher;
    TRY(check_target(process, range));
    if (!watcher->guard)
        TRY(guard_create(&(struct guard_client){report, watcher}, &watcher->guard));
    struct traced_thread *thread = process->stopped ?: process->traced->threads.items[0];
    bool was_running = !thread->is_stopped;
    if (was_running && !(tracee_interrupt(thread->tid) && tracer_await(process->tracer, thread)))
        return error_new(PEVKIT_ERROR_NOT_FOUND, "process %d is ending", process->pid);
    struct slot_plan plan;
    const char *why = slot_plan_make(&plan, &watcher->hardware, range)
                          ? shares_pages
                          : "since it is too wide for the debug registers";
    struct pevkit_error *error =
        add(process, thread, range, why) ?: take_over_neighbours(process, thread);
    if (was_running && thread->is_stopped)
        tracer_put_back(process->tracer, thread);
    return error;
}

static void disarm(struct watched_process *process, struct watched_range *range)
{
    if (process->watcher->guard && process->traced)
        guard_remove(process->watcher->guard, process->traced->threads.items[0],
                     range->watch->index);
}

static struct pevkit_error *observe(struct watched_process *process,
                                    const struct tracer_event *event)
{
    struct guard *guard = process->watcher->guard;
    return guard ? guard_handle(guard, process->tracer, event) : NULL;
}

const struct hit_source guard_source = {arm, disarm, observe, .needs_tracer = true};

bool guarded_is_beside(const struct watched_process *process, const struct watched_range *range)
{
    return process->watcher->guard && range->access != PEVKIT_ACCESS_EXECUTE &&
           guard_shares_pages(process->watcher->guard, process->traced->threads.items[0],
                              range->address, range->size);
}

bool guarded_read(const struct watched_process *process, uint64_t address, void *bytes, size_t size)
{
    return process->watcher->guard &&
           guard_read(process->watcher->guard, process->traced->threads.items[0], address, bytes,
                      size);
}

struct pevkit_error *guarded_finish(struct pevkit_watcher *watcher)
{
    AUTO(guard) struct guard *guard = TAKE(watcher->guard);
    if (!guard)
        return NULL;
    vector_for_each(watch, &watcher->watches) {
        if (!(*watch)->method || strcmp((*watch)->method, GUARD_METHOD) != 0)
            continue;
        (*watch)->result.unguarded_ns = guard_unguarded_ns(guard);
        (*watch)->is_unbounded |= guard_may_have_missed(guard);
    }
    return guard_add_notices(guard, &watcher->notices);
}

#else

static struct pevkit_error *arm(__attribute__((unused)) struct watched_process *process,
                                __attribute__((unused)) struct watched_range *range)
{
    return error_new(PEVKIT_ERROR_LIMIT, "it is too wide for the debug registers, and guarding "
                                         "pages needs x86-64 or arm64");
}

static void disarm(__attribute__((unused)) struct watched_process *process,
                   __attribute__((unused)) struct watched_range *range)
{
}

const struct hit_source guard_source = {.arm = arm, .disarm = disarm};

bool guarded_is_beside(__attribute__((unused)) const struct watched_process *process,
                       __attribute__((unused)) const struct watched_range *range)
{
    return false;
}

bool guarded_read(__attribute__((unused)) const struct watched_process *process,
                  __attribute__((unused)) uint64_t address, __attribute__((unused)) void *bytes,
                  __attribute__((unused)) size_t size)
{
    return false;
}

struct pevkit_error *guarded_finish(__attribute__((unused)) struct pevkit_watcher *watcher)
{
    return NULL;
}

#endif
