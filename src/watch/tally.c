#include "kernel/identity.h"
#include "kernel/process_files.h"
#include "watch/instruction.h"
#include "watch/watcher.h"

/* What is known about the code at a sampled x86 address. */
enum verdict {
    VERDICT_MADE = 1 << 0,
    VERDICT_AT_ENTRY = 1 << 1, /* the access was a call or jump through the watched memory */
    VERDICT_REPEATS = 1 << 2,  /* it is a string instruction that has more to do */
    VERDICT_DECODED = 1 << 3,  /* the next two are set */
    VERDICT_UPDATES = 1 << 4,
    VERDICT_CALLS = 1 << 5,
};

struct pevkit_error *tally_init(struct hit_tally *tally)
{
    TRY(tracker_create(HOST_ARCHITECTURE, true, &tally->tracker));
    return site_table_init(&tally->sites, false, true);
}

void tally_deinit(struct hit_tally *tally)
{
    site_table_deinit(&tally->sites);
    tracker_destroy(tally->tracker);
    interned_deinit(&tally->nodes);
    hash_map_deinit(&tally->verdicts);
    vector_deinit(&tally->frames);
    arena_deinit(&tally->arena);
}

void watch_tally_deinit(struct watch_tally *tally)
{
    hash_map_deinit(&tally->stacks);
    vector_deinit(&tally->changes);
    buffer_deinit(&tally->change_bytes);
    buffer_deinit(&tally->old_text);
    buffer_deinit(&tally->new_text);
}

/* From the module's file, since the process may be gone; else from the process. */
static void read_code(const struct stack_frame *frame, uint32_t tid, struct code_window *window)
{
    struct object *object = frame->location.module ? module_object(frame->location.module) : NULL;
    size_t before = MINIMUM(frame->location.offset, CODE_BEFORE);
    const void *bytes =
        object ? object_bytes(object, frame->location.offset - before, before + CODE_AFTER) : NULL;
    if (!bytes) {
        code_window_read(window, (pid_t)tid, frame->address);
        return;
    }
    *window = (struct code_window){.before = before};
    memcpy(window->bytes, bytes, before + CODE_AFTER);
}

static struct pevkit_error *decode(const struct code_window *window, uint64_t *verdict)
{
    struct instruction_facts previous;
    TRY(instruction_before(window, &previous));
    *verdict |= VERDICT_DECODED | (previous.updates_memory ? VERDICT_UPDATES : 0) |
                (previous.calls_through_memory ? VERDICT_CALLS : 0);
    if (instruction_repeats(window) && !previous.touches_memory)
        *verdict |= VERDICT_REPEATS;
    return NULL;
}

static struct pevkit_error *judge(struct hit_tally *tally, const struct stack_frame *frame,
                                  uint32_t tid, bool wants_decoding, uint64_t *verdict)
{
    const struct module *module = frame->location.module;
    struct hash_entry *entry;
    TRY(hash_map_entry(&tally->verdicts,
                       frame->location.offset ^ (module ? (uint64_t)(module->id + 1) << 47 : 0),
                       &entry));
    if (!entry->value || (wants_decoding && !(entry->value & VERDICT_DECODED))) {
        struct symbol symbol = {0};
        struct code_window window;
        if (module && module->kind != MODULE_KERNEL)
            TRY(symbolizer_find_symbol(tally->sites.symbolizer, frame->location, &symbol));
        entry->value |= VERDICT_MADE;
        if (symbol.name && symbol.offset == frame->location.offset)
            entry->value |= VERDICT_AT_ENTRY;
        read_code(frame, tid, &window);
        if (wants_decoding || instruction_repeats(&window))
            TRY(decode(&window, &entry->value));
    }
    *verdict = entry->value;
    return NULL;
}

/* Moves the innermost frame back into the instruction that made the access. */
static struct pevkit_error *step_back(struct hit_tally *tally, uint32_t tid, uint64_t verdict,
                                      struct sample_stack *stack)
{
    if (verdict & VERDICT_REPEATS)
        return NULL;
    uint64_t caller = 0;
    if (verdict & VERDICT_AT_ENTRY && stack->count > 1)
        TRY(judge(tally, &stack->frames[1], tid, true, &caller));
    size_t dropped = caller & VERDICT_CALLS ? 1 : 0;
    stack->count -= dropped;
    TRY(vector_reserve(&tally->frames, stack->count));
    struct stack_frame *frames = tally->frames.items;
    stack->frames = memcpy(frames, stack->frames + dropped, stack->count * sizeof *frames);
    frames->address--;
    frames->location.offset--;
    frames->is_return_address = false;
    /* A jump has left no trace of where it was. */
    if (verdict & VERDICT_AT_ENTRY && !dropped)
        *frames = (struct stack_frame){.address = 1};
    return NULL;
}

static struct pevkit_error *count_stack(struct hit_tally *tally, struct pevkit_watch *watch,
                                        const struct sample_stack *stack,
                                        struct counted_stack **counted)
{
    if (stack->kernel_count && !tally->uses_kernel_names) {
        tally->uses_kernel_names = true;
        TRY(symbolizer_use_running_kernel(tally->sites.symbolizer));
    }
    uint32_t node = NO_ID;
    for (size_t i = stack->count; i-- > 0;) {
        uint32_t site;
        TRY(site_table_intern(&tally->sites, stack, i, &site));
        TRY(intern(&tally->nodes, site, &node, (struct stack_node){node, site}));
    }
    bool cut = stack->end == STACK_CUT || stack->end == STACK_NOT_RECORDED;
    struct hash_entry *entry;
    TRY(hash_map_entry(&watch->tally.stacks, hash_key_pair(node, cut), &entry));
    if (!entry->pointer) {
        TRY_ALLOC(*counted = arena_allocate(&tally->arena, sizeof **counted));
        **counted = (struct counted_stack){node, {.cut = cut}};
        entry->pointer = *counted;
    }
    *counted = entry->pointer;
    (*counted)->named.hits++;
    return NULL;
}

static struct pevkit_error *keep_changes(const struct raw_hit *hit, struct counted_stack *stack)
{
    struct watch_tally *tally = &hit->watch->tally;
    size_t start = tally->change_bytes.size;
    buffer_append(&tally->change_bytes, hit->changes, hit->changes_size);
    TRY(buffer_status(&tally->change_bytes));
    for (size_t offset = start; offset < tally->change_bytes.size;) {
        TRY(vector_push(&tally->changes, (struct change_entry){offset, stack, hit->sample->tid}));
        offset += ((const struct stored_change *)(tally->change_bytes.bytes + offset))->stored_size;
    }
    return NULL;
}

/* By time, since a hit that had to be joined comes late. */
static void keep_if_recent(struct hit_tally *tally, const struct pevkit_watch_hit *hit)
{
    size_t age = 0;
    while (age < tally->last_hit_count && tally->last_hits[age].time > hit->time)
        age++;
    if (age == LAST_HITS)
        return;
    tally->last_hit_count = MINIMUM(tally->last_hit_count + 1, LAST_HITS);
    memmove(tally->last_hits + age + 1, tally->last_hits + age,
            (tally->last_hit_count - 1 - age) * sizeof *hit);
    tally->last_hits[age] = *hit;
}

static struct pevkit_error *announce(const struct raw_hit *hit, struct counted_stack *stack)
{
    struct pevkit_watch *watch = hit->watch;
    const struct pevkit_watcher_options *options = &watch->watcher->options;
    struct hit_tally *tally = &watch->watcher->tally;
    struct thread_identity thread;
    TRY(tracker_thread(tally->tracker, hit->sample->pid, hit->sample->tid, &thread));
    size_t first_change = watch->tally.changes.count;
    TRY(keep_changes(hit, stack));
    struct pevkit_watch_hit shown = {
        .watch = watch,
        .time = hit->sample->time,
        .pid = thread.pid,
        .tid = thread.tid,
        .thread_name = thread.name,
        .stack = &stack->named,
        .first_change = first_change,
        .change_count = watch->tally.changes.count - first_change,
    };
    keep_if_recent(tally, &shown);
    watch->result.hits_without_values += options->values && !hit->changes_size;
    if (!options->on_hit)
        return NULL;
    TRY(results_name_stack(watch, stack));
    options->on_hit(options->context, &shown);
    return NULL;
}

struct pevkit_error *tally_add_hit(const struct raw_hit *hit)
{
    struct pevkit_watch *watch = hit->watch;
    struct hit_tally *tally = &watch->watcher->tally;
    struct sample_stack stack;
    uint64_t verdict = 0;
    TRY(tracker_sample_stack(tally->tracker, hit->sample, &stack));
#ifdef __x86_64__
    if (hit->is_past)
        TRY(judge(tally, stack.frames, hit->sample->tid, hit->may_not_read, &verdict));
#endif
    if (hit->may_not_read && !(verdict & VERDICT_UPDATES))
        return NULL;
    watch->result.hits++;
    if (watch->watcher->options.count_only)
        return NULL;
    tally->outgrown_copies +=
        stack.end == STACK_CUT &&
        hit->sample->sample.user_stack_size == hit->sample->event->attr->sample_stack_user;
    if (hit->is_past)
        TRY(step_back(tally, hit->sample->tid, verdict, &stack));
    struct counted_stack *counted;
    TRY(count_stack(tally, watch, &stack, &counted));
    TRY(watch_recording_add_hit(watch, hit->sample, &stack));
    return announce(hit, counted);
}
