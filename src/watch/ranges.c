/* Giving each range to a source of hits. */
#include "kernel/process_files.h"
#include "watch/guarded.h"
#include "watch/process.h"

const struct hit_source *const hit_sources[SOURCE_COUNT] = {
    [SOURCE_SAMPLED] = &sampled_source,
    [SOURCE_TRAPS] = &trap_source,
    [SOURCE_GUARD] = &guard_source,
};

static bool uses_registers(const struct watched_range *range)
{
    return range->source == SOURCE_SAMPLED || range->source == SOURCE_TRAPS;
}

static size_t slots_in_use(const struct watched_process *process, bool for_code)
{
    const struct pevkit_watch_hardware *hardware = &process->watcher->hardware;
    size_t used = 0;
    vector_for_each(slot, &process->ranges) {
        struct slot_plan plan;
        bool is_code = (*slot)->access == PEVKIT_ACCESS_EXECUTE;
        if (uses_registers(*slot) && (hardware->slots_are_shared || is_code == for_code) &&
            slot_plan_make(&plan, hardware, *slot))
            used += plan.count;
    }
    return used;
}

bool range_hook_fits(const struct watched_process *process)
{
    return slots_in_use(process, true) < process->watcher->hardware.code_slots;
}

static struct pevkit_error *check_room(const struct watched_process *process,
                                       const struct watched_range *range, size_t wanted)
{
    bool is_code = range->access == PEVKIT_ACCESS_EXECUTE;
    const struct pevkit_watch_hardware *hardware = &process->watcher->hardware;
    size_t total = is_code ? hardware->code_slots : hardware->data_slots;
    size_t used = slots_in_use(process, is_code);
    if (used + wanted <= total)
        return NULL;
    struct pevkit_error *error =
        used == total ? error_new(PEVKIT_ERROR_LIMIT, "all %zu debug registers are in use", total)
                      : error_new(PEVKIT_ERROR_LIMIT,
                                  "it needs %zu debug registers, and %zu of the %zu are in use",
                                  wanted, used, total);
    return error_with_remedy(error, "Watch fewer or smaller objects.");
}

static struct pevkit_error *choose_source(const struct watched_process *process,
                                          struct watched_range *range)
{
    const struct pevkit_watcher *watcher = process->watcher;
    struct slot_plan plan;
    if (slot_plan_make(&plan, &watcher->hardware, range) && !guarded_is_beside(process, range)) {
        range->source = watcher_pauses(watcher) || !range->watch ? SOURCE_TRAPS : SOURCE_SAMPLED;
        return check_room(process, range, plan.count);
    }
    if (range->access == PEVKIT_ACCESS_EXECUTE)
        return error_new(PEVKIT_ERROR_UNSUPPORTED, "this CPU has no debug register for code");
    range->source = SOURCE_GUARD;
    return NULL;
}

static struct pevkit_error *read_first_value(const struct watched_process *process,
                                             struct watched_range *range)
{
    if (range->is_in_kernel && watcher_pauses(process->watcher))
        return error_new(PEVKIT_ERROR_UNSUPPORTED, "the kernel cannot be paused for its values");
    if (!range->watch || !process->watcher->options.values)
        return NULL;
    if (process->watcher->condition)
        TRY(value_condition_check(process->watcher->condition, range->type));
    TRY_ALLOC(range->value = calloc(1, range->size));
    /* An address may be watched before it is mapped, and new pages hold zeros. */
    tracee_read_some(watched_process_tid(process), range->address, range->value, range->size);
    return NULL;
}

void range_destroy(struct watched_range *range)
{
    free(range->value);
    free(range);
}

struct pevkit_error *range_add(struct watched_process *process, struct watched_range model,
                               struct watched_range **added)
{
    TRY(choose_source(process, &model));
    TRY(vector_reserve(&process->ranges, process->ranges.count + 1));
    struct watched_range *range = malloc(sizeof *range);
    TRY_ALLOC(range);
    *range = model;
    process->ranges.items[process->ranges.count++] = range;
    struct pevkit_error *error =
        read_first_value(process, range) ?: hit_sources[range->source]->arm(process, range);
    if (error)
        range_remove(process, range);
    else
        *added = range;
    return error;
}

void range_remove(struct watched_process *process, struct watched_range *range)
{
    size_t index = 0;
    while (process->ranges.items[index] != range)
        index++;
    process->ranges.items[index] = process->ranges.items[--process->ranges.count];
    hit_sources[range->source]->disarm(process, range);
    range_destroy(range);
}

struct pevkit_error *source_describe(struct watched_process *process,
                                     const struct watched_range *range, const char *method,
                                     const char *why_built, bool sees_kernel)
{
    struct pevkit_watch *watch = range->watch;
    if (!watch || watch->method)
        return NULL;
    TRY_ALLOC(watch->method = strdup(method));
    watch->result.method = watch->method;
    watch->result.address = range->address;
    watch->result.length = range->size;
    watch->result.type = range->type ? value_type_name(range->type) : NULL;
    watch->result.is_built = why_built != NULL;
    watch->result.sees_kernel = sees_kernel;
    if (why_built)
        TRY(watcher_notice(process->watcher, PEVKIT_NOTICE_OTHER_METHOD,
                           "'%s' is watched with %s, %s", watch->text, method, why_built));
    if (sees_kernel || range->access == PEVKIT_ACCESS_EXECUTE)
        return NULL;
    return watcher_notice(process->watcher, PEVKIT_NOTICE_USER_ONLY, "%s, cannot be seen %s",
                          range->access == PEVKIT_ACCESS_WRITE
                              ? "writes made by the kernel, as in read(2)"
                              : "accesses made by the kernel, as in read(2) and write(2)",
                          range->source == SOURCE_SAMPLED && process->watcher->may_see_kernel
                              ? "for sure on this CPU"
                          : range->source == SOURCE_SAMPLED
                              ? "without CAP_PERFMON or kernel.perf_event_paranoid=1"
                              : "while pausing, so an old value is the last one that was seen");
}
