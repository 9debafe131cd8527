#include "profile/tracker.h"

#include "base/text.h"
#include "process/process_table.h"
#include "record/callchain.h"
#include <sys/utsname.h>
#include <time.h>

enum {
    MOST_FRAMES = 8192 /* more than a record has room for */
};

/* Since Linux 6.19: the user frames come in a later record, and a cookie follows the marker. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct tracker {
    enum pevkit_architecture architecture;
    struct module_table *modules;
    struct process_table *processes;
    struct unwinder *unwinder; /* made for the first raw stack */
    struct module *kernel;     /* added with the first kernel frame */
    struct stack_frame *frames;
    struct symbolizer *dates; /* NULL unless generated code is dated */
    bool trusts_kernel_bounds;
};

struct pevkit_error *tracker_create(enum pevkit_architecture architecture, bool live,
                                    struct tracker **tracker)
{
    AUTO(tracker) struct tracker *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->architecture = architecture;
    TRY_ALLOC(created->frames = malloc(MOST_FRAMES * sizeof *created->frames));
    TRY(module_table_create(&created->modules));
    if (live)
        module_table_set_origin(created->modules, MODULE_ORIGIN_THIS_KERNEL);
    TRY(process_table_create(created->modules, live, &created->processes));
    *tracker = TAKE(created);
    return NULL;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    if (tracker->unwinder)
        unwinder_destroy(tracker->unwinder);
    process_table_destroy(tracker->processes);
    module_table_destroy(tracker->modules);
    free(tracker->frames);
    free(tracker);
}

struct module_table *tracker_modules(const struct tracker *tracker)
{
    return tracker->modules;
}

struct process_table *tracker_processes(const struct tracker *tracker)
{
    return tracker->processes;
}

void tracker_set_origin(struct tracker *tracker, const struct pevkit_recording_info *info)
{
    struct utsname here;
    enum module_origin origin = MODULE_ORIGIN_UNKNOWN;
    if (uname(&here) != 0 || !info->hostname || !text_equal(info->hostname, here.nodename))
        origin = MODULE_ORIGIN_OTHER_MACHINE;
    else if (info->kernel_release && text_equal(info->kernel_release, here.release))
        origin = MODULE_ORIGIN_THIS_KERNEL;
    module_table_set_origin(tracker->modules, origin);
}

void tracker_date_generated_code(struct tracker *tracker, struct symbolizer *symbolizer)
{
    tracker->dates = symbolizer;
}

void tracker_trust_kernel_bounds(struct tracker *tracker)
{
    tracker->trusts_kernel_bounds = true;
}

struct pevkit_error *tracker_expect_build_id(struct tracker *tracker, const char *path,
                                             const struct pevkit_build_id *build_id)
{
    return module_table_expect_build_id(tracker->modules, path, build_id);
}

struct pevkit_error *tracker_observe(struct tracker *tracker, const struct pevkit_record *record)
{
    return process_table_apply(tracker->processes, record);
}

struct pevkit_error *tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid,
                                    struct thread_identity *thread)
{
    struct thread *found;
    TRY(process_table_thread(tracker->processes, pid, tid, &found));
    *thread = (struct thread_identity){found->serial, pid, tid, found->name};
    return NULL;
}

/* One sample's stack while it is put together. */
struct assembly {
    struct tracker *tracker;
    struct address_space *user_space;
    struct sample_stack *stack;
    bool overflowed;
};

/* The addresses of a call chain between two markers. The first is an exact PC. */
struct chain_part {
    uint64_t context;
    const uint64_t *addresses;
    size_t count;
};

static bool is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static uint64_t context_of(const struct pevkit_record *record)
{
    switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_HYPERVISOR:
        return PERF_CONTEXT_HV;
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return PERF_CONTEXT_GUEST_KERNEL;
    case PERF_RECORD_MISC_GUEST_USER:
        return PERF_CONTEXT_GUEST_USER;
    default:
        return PERF_CONTEXT_USER;
    }
}

/* Takes the next part off the front of `rest`, whose context holds until a marker changes it. */
static bool next_part(struct chain_part *rest, struct chain_part *part)
{
    for (; rest->count && is_marker(*rest->addresses); rest->addresses++, rest->count--)
        rest->context = *rest->addresses;
    *part = (struct chain_part){rest->context, rest->addresses, 0};
    for (; rest->count && !is_marker(*rest->addresses); rest->addresses++, rest->count--)
        part->count++;
    return part->count > 0;
}

static struct chain_part whole_chain(const struct pevkit_record *record)
{
    return (struct chain_part){context_of(record), record->sample.callchain,
                               record->sample.callchain_length};
}

/* A guest's or hypervisor's addresses mean nothing in our mappings, so they get no module. */
static struct pevkit_error *add_part(struct assembly *assembly, const struct chain_part *part)
{
    struct tracker *tracker = assembly->tracker;
    struct sample_stack *stack = assembly->stack;
    struct address_space *space = part->context == PERF_CONTEXT_USER ? assembly->user_space : NULL;
    struct module *fallback = NULL;
    if (part->context == PERF_CONTEXT_KERNEL) {
        static const struct pevkit_mapping kernel = {.path = MODULE_KERNEL_PATH};
        if (!tracker->kernel)
            TRY(module_table_intern_kernel(tracker->modules, &kernel, &tracker->kernel));
        space = process_table_kernel_space(tracker->processes);
        fallback = tracker->kernel;
    }
    size_t count = MINIMUM(part->count, MOST_FRAMES - stack->count);
    assembly->overflowed |= count < part->count;
    /* Frame-pointer walks end on a zero, which is no frame. */
    while (count > 1 && part->addresses[count - 1] == 0)
        count--;
    struct stack_frame *frames = tracker->frames + stack->count;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = part->addresses[i];
        struct location location = address_space_locate(space, address);
        if (!location.module && fallback &&
            (!tracker->trusts_kernel_bounds ||
             process_table_is_in_kernel(tracker->processes, address)))
            location.module = fallback;
        frames[i] = (struct stack_frame){address, location, i > 0};
    }
    bool is_user = part->context == PERF_CONTEXT_USER || part->context == PERF_CONTEXT_GUEST_USER;
    if (!is_user && stack->kernel_count == stack->count)
        stack->kernel_count += count;
    stack->count += count;
    return NULL;
}

static struct pevkit_error *add_ip(struct assembly *assembly, const struct pevkit_record *record)
{
    return add_part(assembly, &(struct chain_part){context_of(record), &record->sample.ip, 1});
}

/* Adds the frames above user mode, and leaves the others in `rest`. */
static struct pevkit_error *add_kernel_frames(struct assembly *assembly,
                                              const struct pevkit_record *record,
                                              struct chain_part *rest)
{
    struct chain_part part;
    for (struct chain_part after = *rest; next_part(&after, &part); *rest = after) {
        if (part.context == PERF_CONTEXT_USER || part.context == CONTEXT_USER_DEFERRED)
            break;
        TRY(add_part(assembly, &part));
    }
    if (assembly->stack->count == 0 && context_of(record) != PERF_CONTEXT_USER)
        return add_ip(assembly, record);
    return NULL;
}

static enum stack_end end_of_chain(const struct pevkit_sample *sample)
{
    size_t markers = 0;
    while (markers < sample->callchain_length &&
           sample->callchain[sample->callchain_length - 1 - markers] == PERF_CONTEXT_USER)
        markers++;
    if (markers >= CALLCHAIN_WHOLE_MARKERS)
        return STACK_WHOLE;
    if (markers == CALLCHAIN_CUT_MARKERS)
        return STACK_CUT;
    return sample->callchain_length ? STACK_UNJUDGED : STACK_NOT_RECORDED;
}

static struct pevkit_error *add_chain_frames(struct assembly *assembly, struct chain_part rest)
{
    for (struct chain_part part; next_part(&rest, &part);) {
        if (part.context == CONTEXT_USER_DEFERRED)
            assembly->stack->end = STACK_CUT;
        else
            TRY(add_part(assembly, &part));
    }
    return NULL;
}

static struct pevkit_error *add_unwound_frames(struct assembly *assembly,
                                               const struct pevkit_record *record,
                                               struct chain_part rest)
{
    struct tracker *tracker = assembly->tracker;
    struct sample_stack *stack = assembly->stack;
    const struct pevkit_sample *sample = &record->sample;
    struct chain_part walked;
    if (!next_part(&rest, &walked) || walked.context != PERF_CONTEXT_USER)
        walked.count = 0;
    struct unwind_input input = {
        .space = assembly->user_space,
        .register_mask = record->event->attr->sample_regs_user,
        .abi = sample->user_abi,
        .registers = sample->user_registers,
        .stack = sample->user_stack,
        .stack_size = sample->user_stack_size,
        .frame_pointer_chain = walked.addresses,
        .frame_pointer_chain_length = walked.count,
    };
    struct unwind_result result = {0};
    if (!tracker->unwinder)
        TRY(unwinder_create(tracker->architecture, &tracker->unwinder));
    if (stack->count < MOST_FRAMES)
        TRY(unwind_stack(tracker->unwinder, &input, tracker->frames + stack->count,
                         MOST_FRAMES - stack->count, &result));
    stack->count += result.count;
    stack->end = result.whole ? STACK_WHOLE : STACK_CUT;
    return NULL;
}

/* With `perf record --call-graph lbr`, the processor's own stack of calls. */
static bool has_branch_calls(const struct pevkit_record *record)
{
    return record->sample.branch_count && record->event &&
           record->event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Each is the address of a call. Without a user PC, the last call's target stands for it. */
static struct pevkit_error *add_branch_calls(struct assembly *assembly,
                                             const struct pevkit_record *record,
                                             struct chain_part rest)
{
    const struct pevkit_sample *sample = &record->sample;
    struct chain_part walked;
    uint64_t address = context_of(record) == PERF_CONTEXT_USER ? sample->ip : sample->branches->to;
    if (next_part(&rest, &walked) && walked.context == PERF_CONTEXT_USER)
        address = *walked.addresses;
    const struct chain_part one = {PERF_CONTEXT_USER, &address, 1};
    TRY(add_part(assembly, &one));
    for (size_t i = 0; i < sample->branch_count; i++) {
        address = sample->branches[i].from;
        TRY(add_part(assembly, &one));
    }
    assembly->stack->end = STACK_UNJUDGED;
    return NULL;
}

static bool asks_for_raw_stack(const struct pevkit_record *record)
{
    const uint64_t wanted = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    return record->event && (record->event->attr->sample_type & wanted) == wanted;
}

static struct pevkit_error *add_user_frames(struct assembly *assembly,
                                            const struct pevkit_record *record,
                                            struct chain_part rest)
{
    struct sample_stack *stack = assembly->stack;
    const struct pevkit_sample *sample = &record->sample;
    uint64_t context = context_of(record);
    size_t before = stack->count;
    if (UNLIKELY(has_branch_calls(record)))
        return add_branch_calls(assembly, record, rest);
    stack->end = end_of_chain(sample);
    if (!asks_for_raw_stack(record) ||
        (context != PERF_CONTEXT_USER && context != PERF_CONTEXT_KERNEL))
        return add_chain_frames(assembly, rest);

    bool has_registers = sample->user_registers && sample->user_abi != PERF_SAMPLE_REGS_ABI_NONE;
    if (has_registers && unwind_register_mask(assembly->tracker->architecture))
        TRY(add_unwound_frames(assembly, record, rest));
    if (stack->count > before)
        return NULL;
    TRY(add_chain_frames(assembly, rest));
    /* Only a kernel thread has no user registers, and it has no user stack to miss. */
    bool is_kernel_thread = !has_registers && context == PERF_CONTEXT_KERNEL;
    if (stack->count == before && !is_kernel_thread)
        stack->end = STACK_CUT;
    else if (stack->count == before && stack->end == STACK_UNJUDGED)
        stack->end = STACK_WHOLE;
    return NULL;
}

/* Inside execve only the user PC is right: the rest was read from the new image's memory. */
static void correct_for_exec(struct tracker *tracker, struct process *process,
                             const struct pevkit_record *record, struct sample_stack *stack)
{
    struct location location;
    if (context_of(record) == PERF_CONTEXT_USER) {
        process_finish_exec(process);
    } else if (context_of(record) == PERF_CONTEXT_KERNEL && stack->count > stack->kernel_count &&
               process_is_inside_exec(process, tracker->frames[stack->kernel_count].address,
                                      &location)) {
        tracker->frames[stack->kernel_count].location = location;
        stack->count = stack->kernel_count + 1;
        stack->end = STACK_CUT;
    }
}

static struct pevkit_error *date_frames(struct tracker *tracker, const struct pevkit_record *sample,
                                        size_t count)
{
    const struct perf_event_attr *attr = sample->event ? sample->event->attr : NULL;
    if (!attr || !attr->use_clockid || attr->clockid != CLOCK_MONOTONIC ||
        !(attr->sample_type & PERF_SAMPLE_TIME))
        return NULL;
    for (struct stack_frame *frame = tracker->frames; frame < tracker->frames + count; frame++) {
        if (!frame->location.module || frame->location.module->kind != MODULE_ANONYMOUS)
            continue;
        frame->location.offset -= frame->is_return_address;
        TRY(symbolizer_date(tracker->dates, sample->time, &frame->location));
        frame->location.offset += frame->is_return_address;
    }
    return NULL;
}

struct pevkit_error *tracker_sample_stack(struct tracker *tracker,
                                          const struct pevkit_record *sample,
                                          struct sample_stack *stack)
{
    struct thread *thread;
    TRY(process_table_thread(tracker->processes, sample->pid, sample->tid, &thread));
    *stack = (struct sample_stack){.frames = tracker->frames};
    struct assembly assembly = {tracker, thread->process->space, stack, false};
    struct chain_part rest = whole_chain(sample);
    TRY(add_kernel_frames(&assembly, sample, &rest));
    TRY(add_user_frames(&assembly, sample, rest));
    if (stack->count == 0)
        TRY(add_ip(&assembly, sample));
    if (assembly.overflowed)
        stack->end = STACK_CUT;
    if (UNLIKELY(thread->process->exec_stage != EXEC_DONE))
        correct_for_exec(tracker, thread->process, sample, stack);
    return tracker->dates ? date_frames(tracker, sample, stack->count) : NULL;
}
