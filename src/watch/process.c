#include "watch/process.h"

#include "kernel/maps.h"
#include "kernel/process_files.h"
#include "session/target.h"
#include "watch/guarded.h"

/* One pass over the watches that are not yet set. */
struct pass {
    struct watched_process *process;
    struct loaded_list loaded;
    bool awaits_library;
    bool awaits_from;
    bool awaits_exec;
};

static void pass_deinit(struct pass *pass)
{
    loaded_list_deinit(&pass->loaded);
}

DEFINE_AUTO_VALUE(pass)

pid_t watched_process_tid(const struct watched_process *process)
{
    if (process->stopped)
        return process->stopped->tid;
    return process->traced ? process->traced->threads.items[0]->tid : process->pid;
}

void watched_process_reset(struct watched_process *process)
{
    vector_for_each(range, &process->ranges)
        range_destroy(*range);
    vector_deinit(&process->ranges);
    process->loader_hook = process->from_hook = NULL;
    process->has_loaded = process->has_started = process->has_reached_from = false;
}

struct pevkit_error *watched_process_copy(struct watched_process *child,
                                          const struct watched_process *parent)
{
    child->loader_state = parent->loader_state;
    child->has_loaded = parent->has_loaded;
    child->has_started = parent->has_started;
    child->awaits_exec = parent->awaits_exec;
    child->has_reached_from = parent->has_reached_from;
    TRY(vector_reserve(&child->ranges, parent->ranges.count));
    vector_for_each(original, &parent->ranges) {
        struct watched_range *range = malloc(sizeof *range);
        TRY_ALLOC(range);
        *range = **original;
        range->state = NULL;
        child->ranges.items[child->ranges.count++] = range;
        if (*original == parent->loader_hook)
            child->loader_hook = range;
        if (*original == parent->from_hook)
            child->from_hook = range;
        if (!range->value)
            continue;
        TRY_ALLOC(range->value = malloc(range->size));
        memcpy(range->value, (*original)->value, range->size);
        tracee_read_some(child->pid, range->address, range->value, range->size);
    }
    return NULL;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    return process_read_memory((uint32_t)watched_process_tid(context), address, bytes, size) ||
           guarded_read(context, address, bytes, size);
}

static bool was_attached(const struct watched_process *process)
{
    return session_target(process->watcher->session)->kind != TARGET_COMMAND;
}

static struct pevkit_error *resolve(struct pass *pass, const struct expression *expression,
                                    bool wants_code, struct place *place,
                                    enum expression_wait *wait)
{
    struct watched_process *process = pass->process;
    bool pointers_hold = process->has_reached_from || (was_attached(process) && process->pid);
    struct expression_scope scope = {
        .objects = pass->loaded.objects.items,
        /* The loader has names of its own, such as malloc, that the libraries will have too. */
        .object_count = MINIMUM(pass->loaded.objects.count, process->has_loaded ? SIZE_MAX : 1),
        .wants_code = wants_code,
        .may_be_kernels = !process->pid,
        .read_memory = (pointers_hold || wants_code) && process->has_loaded ? read_memory : NULL,
        .context = process,
    };
    *wait = EXPRESSION_WAITS_FOR_NOTHING;
    return expression_resolve(expression, &scope, place, wait);
}

/* Only the target's own failures end the watch; a program that it starts need not have the name. */
static bool is_target(const struct watched_process *process)
{
    const struct target *target = session_target(process->watcher->session);
    return !process->traced || task_ids_contain(&target->pids, process->pid) ||
           task_ids_contain(&target->tids, process->pid) || !target->inherit;
}

static bool may_succeed_later(struct pass *pass, enum expression_wait wait)
{
    struct watched_process *process = pass->process;
    if (!process->traced || wait == EXPRESSION_WAITS_FOR_NOTHING)
        return false;
    if (wait == EXPRESSION_WAITS_FOR_POINTER)
        return pass->awaits_from = process->watcher->from != NULL;
    bool may_load =
        pass->loaded.loader_hook && (!process->has_loaded || loaded_list_may_load(&pass->loaded));
    pass->awaits_library |= may_load;
    pass->awaits_exec = true;
    return may_load || loaded_list_may_exec(&pass->loaded);
}

static struct pevkit_error *put_off(struct pass *pass, struct pevkit_watch *watch,
                                    struct pevkit_error *error, enum expression_wait wait)
{
    struct watched_process *process = pass->process;
    bool is_expected = may_succeed_later(pass, wait);
    if (wait == EXPRESSION_WAITS_FOR_POINTER && !process->watcher->from && process->traced)
        error = error_with_remedy(error, "Pointers hold nothing when a program starts. Follow them "
                                         "on reaching a function, with --from FUNCTION.");
    if (!is_expected && !watch->was_set && is_target(process))
        return error_with_context(error, "cannot watch '%s'", watch->text);
    /* That a wrapper or a helper lacks the name says less than any other reason. */
    if (watch->problem && wait == EXPRESSION_WAITS_FOR_OBJECT && !is_target(process)) {
        pevkit_error_destroy(error);
        return NULL;
    }
    pevkit_error_destroy(watch->problem);
    watch->problem = error;
    if (watch->was_set && wait == EXPRESSION_WAITS_FOR_NOTHING)
        return watcher_notice(process->watcher, PEVKIT_NOTICE_INCOMPLETE,
                              "'%s' is not watched in every process: %s", watch->text,
                              pevkit_error_message(error));
    if (watch->was_set || wait != EXPRESSION_WAITS_FOR_OBJECT || !process->has_loaded)
        return NULL;
    return watcher_notice(process->watcher, PEVKIT_NOTICE_ADVICE,
                          "waiting for a library or program that has '%s'", watch->text);
}

static void remove_hook(struct watched_process *process, struct watched_range **hook)
{
    if (*hook)
        range_remove(process, TAKE(*hook));
}

/* An address copied from nm or from another run would otherwise count 0 without a word. */
static struct pevkit_error *notice_if_unmapped(const struct watched_process *process,
                                               const struct watched_range *range)
{
    AUTO(maps_reader) struct maps_reader maps = {0};
    if (range->is_in_kernel || !process->pid ||
        error_discard(maps_reader_init(&maps, watched_process_tid(process))))
        return NULL;
    for (struct pevkit_mapping mapping; maps_reader_next(&maps, &mapping);)
        if (range->address - mapping.start < mapping.length)
            return NULL;
    return watcher_notice(process->watcher, PEVKIT_NOTICE_ADVICE,
                          "nothing is mapped at '%s' yet; most addresses change from run to run, "
                          "so give a name if there is one",
                          range->watch->text);
}

static struct pevkit_error *set_watch(struct pass *pass, struct pevkit_watch *watch,
                                      struct place *place)
{
    struct watched_process *process = pass->process;
    bool is_late = process->traced && process->has_started && place->object_index &&
                   place->object_index != SIZE_MAX && !place->has_followed_pointer;
    struct watched_range model = {
        .watch = watch,
        .access = watch->result.access,
        .address = place->address,
        .size = place->size,
        .is_in_kernel = place->is_in_kernel,
        .type = place->type,
        .library_bias = is_late ? pass->loaded.objects.items[place->object_index].bias : 0,
    };
    TRY(vector_push(&process->watcher->types, place->type));
    place->type = NULL;
    /* Their slots may be needed, and they come back if there is still a use for them. */
    remove_hook(process, &process->loader_hook);
    remove_hook(process, &process->from_hook);
    TRY(range_add(process, model, &(struct watched_range *){NULL}));
    if (!watch->was_set && expression_needs_no_objects(watch->expression))
        TRY(notice_if_unmapped(process, &model));
    watch->was_set = true;
    /* A goroutine that a signal preempts at the breakpoint comes back to it as if anew. */
    if (place->is_go_code)
        TRY(watcher_notice(
            process->watcher, PEVKIT_NOTICE_INCOMPLETE,
            "a call that Go preempts as it starts is counted again, so the count may be too high "
            "unless the program runs with GODEBUG=asyncpreemptoff=1"));
    if (!place->bypass)
        return NULL;
    watch->is_unbounded = true;
    return watcher_notice(process->watcher, PEVKIT_NOTICE_INCOMPLETE,
                          "'%s' %s, and those calls are not counted; build it without optimisation "
                          "for an exact count",
                          watch->text, place->bypass);
}

static bool is_set(const struct watched_process *process, const struct pevkit_watch *watch)
{
    vector_for_each(range, &process->ranges)
        if ((*range)->watch == watch)
            return true;
    return false;
}

static struct pevkit_error *try_watch(struct pass *pass, struct pevkit_watch *watch)
{
    AUTO(place) struct place place = {0};
    enum expression_wait wait;
    bool wants_code = watch->result.access == PEVKIT_ACCESS_EXECUTE;
    struct pevkit_error *error = resolve(pass, watch->expression, wants_code, &place, &wait);
    if (!error) {
        wait = EXPRESSION_WAITS_FOR_NOTHING;
        error = set_watch(pass, watch, &place);
    }
    return error ? put_off(pass, watch, error, wait) : NULL;
}

static struct pevkit_error *add_hook(struct watched_process *process, uint64_t address,
                                     struct watched_range **hook)
{
    struct watched_range model = {.access = PEVKIT_ACCESS_EXECUTE, .address = address};
    return *hook ? NULL : range_add(process, model, hook);
}

static struct pevkit_error *notice_late_start(struct pevkit_watcher *watcher, const char *bypass)
{
    watcher->may_miss_from = true;
    vector_for_each(watch, &watcher->watches)
        (*watch)->is_unbounded = true;
    return watcher_notice(watcher, PEVKIT_NOTICE_INCOMPLETE,
                          "'%s' %s, and those calls do not start the watch", watcher->from_text,
                          bypass);
}

static struct pevkit_error *wait_for_from(struct pass *pass)
{
    struct watched_process *process = pass->process;
    struct pevkit_watcher *watcher = process->watcher;
    vector_for_each(watch, &watcher->watches) {
        if (process->from_hook || is_set(process, *watch))
            continue;
        AUTO(place) struct place place = {0};
        enum expression_wait wait;
        struct pevkit_error *error = resolve(pass, watcher->from, true, &place, &wait)
                                         ?: add_hook(process, place.address, &process->from_hook);
        if (error)
            TRY(put_off(pass, *watch, error_with_context(error, "--from %s", watcher->from_text),
                        wait));
        else if (place.bypass)
            TRY(notice_late_start(watcher, place.bypass));
    }
    vector_for_each(watch, &watcher->watches) {
        if (!process->from_hook || process->has_reached_from)
            break;
        pevkit_error_destroy((*watch)->problem);
        (*watch)->problem =
            error_new(PEVKIT_ERROR_NOT_FOUND, "the program never reached %s%s", watcher->from_text,
                      watcher->may_miss_from ? ", unless in a copy that the compiler made" : "");
    }
    return NULL;
}

/* Returns whether a range remains in a library that may yet be unloaded. */
static bool drop_unloaded(struct pass *pass)
{
    bool remains = false;
    for (size_t i = pass->process->ranges.count; i-- > 0;) {
        struct watched_range *range = pass->process->ranges.items[i];
        bool is_loaded = false;
        vector_for_each(loaded, &pass->loaded.objects)
            is_loaded |= loaded->bias == range->library_bias;
        if (range->library_bias && !is_loaded)
            range_remove(pass->process, range);
        else
            remains |= range->library_bias != 0;
    }
    return remains;
}

static struct pevkit_error *update_loader_hook(struct pass *pass)
{
    struct watched_process *process = pass->process;
    bool may_unload = drop_unloaded(pass);
    if (!pass->awaits_library && !may_unload) {
        remove_hook(process, &process->loader_hook);
        return NULL;
    }
    if (!pass->awaits_library && !process->loader_hook && !range_hook_fits(process))
        return watcher_notice(process->watcher, PEVKIT_NOTICE_ADVICE,
                              "no debug register is left to notice a watched library's unloading");
    process->loader_state = pass->loaded.loader_state;
    struct pevkit_error *error = add_hook(process, pass->loaded.loader_hook, &process->loader_hook);
    return error ? error_with_context(error, "cannot wait for libraries to load") : NULL;
}

static struct pevkit_error *begin_pass(struct pass *pass)
{
    struct watched_process *process = pass->process;
    bool needs_objects = process->watcher->from;
    vector_for_each(watch, &process->watcher->watches)
        needs_objects |= !expression_needs_no_objects((*watch)->expression);
    if (needs_objects && process->pid)
        TRY(loaded_list_read(&pass->loaded, &process->watcher->loaded,
                             watched_process_tid(process)));
    process->has_loaded |= !pass->loaded.loader_hook;
    return NULL;
}

static struct pevkit_error *settle(struct watched_process *process, bool is_at_from)
{
    struct pevkit_watcher *watcher = process->watcher;
    AUTO(pass) struct pass pass = {.process = process};
    TRY(begin_pass(&pass));
    drop_unloaded(&pass);
    pass.awaits_from = watcher->from && !process->has_reached_from;
    bool may_set = !watcher->from || process->has_reached_from;
    vector_for_each(watch, &watcher->watches) {
        if (!may_set || is_set(process, *watch))
            continue;
        if (watcher->from && !is_at_from && expression_follows_pointers((*watch)->expression))
            pass.awaits_from = true;
        else
            TRY(try_watch(&pass, *watch));
    }
    if (pass.awaits_from)
        TRY(wait_for_from(&pass));
    else
        remove_hook(process, &process->from_hook);
    TRY(update_loader_hook(&pass));
    process->has_started = process->has_loaded;
    process->awaits_exec = pass.awaits_exec;
    return NULL;
}

struct pevkit_error *watched_process_settle(struct watched_process *process)
{
    return settle(process, false);
}

struct pevkit_error *source_reach_hook(struct watched_process *process,
                                       const struct watched_range *hook)
{
    bool is_at_from = hook == process->from_hook;
    if (!is_at_from && !loader_is_consistent(watched_process_tid(process), process->loader_state))
        return NULL;
    process->has_loaded = true;
    process->has_reached_from |= is_at_from;
    return settle(process, is_at_from);
}

static bool names_a_library(const char *text)
{
    const char *colon = strchr(text, ':');
    return colon && colon[1] != ':';
}

bool watched_process_awaits_library(struct watched_process *process)
{
    vector_for_each(watch, &process->watcher->watches) {
        AUTO(pass) struct pass pass = {.process = process};
        AUTO(place) struct place place = {0};
        enum expression_wait wait;
        bool wants_code = (*watch)->result.access == PEVKIT_ACCESS_EXECUTE;
        if (names_a_library((*watch)->text) && !error_discard(begin_pass(&pass)) &&
            error_discard(resolve(&pass, (*watch)->expression, wants_code, &place, &wait)) &&
            wait == EXPRESSION_WAITS_FOR_OBJECT)
            return true;
    }
    return false;
}
