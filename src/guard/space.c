#include "guard/space.h"

#include "base/clock.h"
#include "base/text.h"
#include "kernel/maps.h"
#include <inttypes.h>
#include <sys/syscall.h>

size_t space_read_some(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = pread(space->memory, bytes, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    return space_read_some(space, address, bytes, size) == size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static struct pevkit_error *find_call_instruction(pid_t tid, struct space *space)
{
    AUTO(maps_reader) struct maps_reader maps = {0};
    TRY(maps_reader_init(&maps, tid));
    for (struct pevkit_mapping mapping; maps_reader_next(&maps, &mapping);) {
        if (!text_equal(mapping.path, "[vdso]") || mapping.start <= UINT32_MAX)
            continue;
        AUTO_FREE char *code = malloc(mapping.length);
        TRY_ALLOC(code);
        const char *found =
            memmem(code, space_read_some(space, mapping.start, code, mapping.length),
                   machine_call_instruction.bytes, machine_call_instruction.size);
        if (found) {
            space->call_instruction = mapping.start + (uint64_t)(found - code);
            return NULL;
        }
    }
    return error_new(PEVKIT_ERROR_UNSUPPORTED,
                     "pages can be guarded only in a 64-bit program that has a vDSO");
}

static struct pevkit_error *inherit(struct space *space, const struct space *parent)
{
    space->call_instruction = parent->call_instruction;
    space->is_retired = parent->is_retired;
    space->is_deserted = parent->is_deserted;
    /* Another thread may have had them open at the instant of the fork. */
    space->is_open = true;
    vector_for_each(range, &parent->ranges)
        TRY(vector_push(&space->ranges, *range));
    vector_for_each(run, &parent->runs)
        TRY(vector_push(&space->runs, *run));
    return NULL;
}

struct pevkit_error *space_create(pid_t tid, const struct space *parent, struct space **space)
{
    AUTO(space) struct space *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->memory = tracee_open_memory(tid);
    if (created->memory < 0)
        return error_system(errno, "cannot open the memory of process %d", tid);
    TRY(parent ? inherit(created, parent) : find_call_instruction(tid, created));
    *space = TAKE(created);
    return NULL;
}

void space_destroy(struct space *space)
{
    if (!space)
        return;
    close_and_forget(&space->memory);
    vector_deinit(&space->ranges);
    vector_deinit(&space->runs);
    vector_deinit(&space->scratches);
    free(space);
}

static bool overlaps(const struct page_run *run, uint64_t address, uint64_t size)
{
    return address < run->end && size > 0 && (address >= run->start || run->start - address < size);
}

bool space_denies(const struct space *space, uint64_t address, uint64_t size, int wanted)
{
    vector_for_each(run, &space->runs)
        if (overlaps(run, address, size) && (run->denied & wanted))
            return true;
    return false;
}

bool space_allows(const struct space *space, uint64_t address, uint64_t size, int wanted)
{
    vector_for_each(run, &space->runs)
        if (overlaps(run, address, size) && (run->own & wanted) != wanted)
            return false;
    return true;
}

/* A thread's stack reaches up to its control block, which holds the rseq area. */
static const char *danger_of(const struct guarded_thread *thread, const struct page_run *run,
                             const struct pevkit_mapping *mapping)
{
    const char *stack = "it is on a stack, where the kernel must be able to write";
    if (text_equal(mapping->path, "[stack]"))
        return stack;
    if (mapping->flags & MAP_SHARED)
        return "it is in shared memory, which others may change unseen";
    if (run->own & run->denied & PROT_EXEC)
        return "its pages hold code";
    if (text_starts_with(mapping->path, "[v"))
        return "its pages are the kernel's";
    struct page_run whole = {.start = mapping->start, .end = mapping->start + mapping->length};
    hash_map_for_each(entry, &thread->guard->threads) {
        const struct guarded_thread *other = entry->pointer;
        machine_registers registers;
        if (other->space != thread->space || !tracee_get_registers(other->traced->tid, &registers))
            continue;
        uint64_t pointer = tracee_stack_pointer(&registers);
        uint64_t control_block = tracee_rseq_address(other->traced->tid);
        uint64_t top = overlaps(&whole, control_block, 1) ? control_block : pointer;
        if (overlaps(run, pointer, 1) ||
            (overlaps(&whole, pointer, 1) && !*mapping->path && run->start <= top))
            return stack;
        if (overlaps(run, control_block, 1))
            return "its pages hold a thread's control block, where the kernel must be able to "
                   "write";
    }
    return NULL;
}

static bool cut_run(struct page_run *run, const struct pevkit_mapping *mapping)
{
    run->start = MAXIMUM(run->start, mapping->start);
    run->end = MINIMUM(run->end, mapping->start + mapping->length);
    run->own = (int)mapping->protection;
    run->is_heap = text_equal(mapping->path, "[heap]");
    return run->start < run->end;
}

static struct pevkit_error *add_runs(struct guarded_thread *thread, struct page_run wanted)
{
    AUTO(maps_reader) struct maps_reader maps = {0};
    TRY(maps_reader_init(&maps, thread->traced->tid));
    for (struct pevkit_mapping mapping; maps_reader_next(&maps, &mapping);) {
        struct page_run run = wanted;
        if (!cut_run(&run, &mapping) || run.start != wanted.start)
            continue;
        const char *danger = danger_of(thread, &run, &mapping);
        if (danger)
            return error_with_remedy(
                error_new(PEVKIT_ERROR_UNSUPPORTED, "it cannot be guarded safely: %s", danger),
                "Watch a part that is small enough for the debug registers.");
        TRY(vector_push(&thread->space->runs, run));
        wanted.start = run.end;
    }
    if (wanted.start < wanted.end)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "nothing is mapped at 0x%" PRIx64 " to guard",
                         wanted.start);
    return NULL;
}

struct pevkit_error *space_add_range(struct guarded_thread *thread, const struct guard_range *range)
{
    struct space *space = thread->space;
    uint64_t page_size = (uint64_t)getpagesize();
    size_t run_count = space->runs.count;
    struct pevkit_error *error =
        add_runs(thread, (struct page_run){.start = range->address / page_size * page_size,
                                           .end = ALIGN_UP(range->address + range->size, page_size),
                                           .denied = PROT_WRITE |
                                                     (range->reads ? PROT_READ | PROT_EXEC : 0)});
    if (!error)
        error = vector_push(&space->ranges, *range);
    if (error)
        space->runs.count = run_count;
    return error;
}

struct pevkit_error *space_reread_pages(struct guarded_thread *thread)
{
    struct space *space = thread->space;
    AUTO(maps_reader) struct maps_reader maps = {0};
    TRY(maps_reader_init(&maps, thread->traced->tid));
    AUTO_VECTOR __typeof__(space->runs) former = space->runs;
    memset(&space->runs, 0, sizeof space->runs);
    uint64_t lost = 0;
    vector_for_each(run, &former)
        lost += run->end - run->start;
    for (struct pevkit_mapping mapping; maps_reader_next(&maps, &mapping);) {
        vector_for_each(old, &former) {
            struct page_run run = *old;
            if ((mapping.flags & MAP_SHARED) || !cut_run(&run, &mapping))
                continue;
            lost -= run.end - run.start;
            TRY(vector_push(&space->runs, run));
        }
    }
    thread->guard->has_lost_pages |= lost > 0;
    return NULL;
}

void space_pause_others(struct guarded_thread *thread)
{
    struct tracer *tracer = thread->guard->tracer;
    for (int waits = 0; waits < 2 && thread->space->thread_count > 1; waits++) {
        hash_map_for_each(entry, &thread->guard->threads) {
            struct guarded_thread *other = entry->pointer;
            if (other == thread || other->space != thread->space || !other->may_be_running ||
                other->traced->is_stopped)
                continue;
            if (!waits) {
                other->may_be_running = tracee_interrupt(other->traced->tid);
                continue;
            }
            other->may_be_running = false;
            if (!tracer_await(tracer, other->traced))
                continue;
            other->was_interrupted = other->traced->stop.kind != TRACEE_INTERRUPTED;
            tracer_put_back(tracer, other->traced);
        }
    }
}

static bool protect(struct injection *injection, const struct page_run *run, int protection)
{
    struct system_call call = {SYS_mprotect,
                               {run->start, run->end - run->start, (uint64_t)protection}};
    return injection_require(injection, call, &(int64_t){0});
}

bool space_open(struct injection *injection)
{
    struct space *space = injection->thread->space;
    if (space->is_open)
        return true;
    space->is_open = true;
    vector_for_each(run, &space->runs)
        if (!protect(injection, run, run->own))
            return false;
    return true;
}

static bool should_close(const struct space *space)
{
    return space->is_open && !space->is_retired && space->opener_count == 0;
}

bool space_close(struct injection *injection)
{
    struct space *space = injection->thread->space;
    if (!should_close(space))
        return true;
    /* Where runs overlap, the stricter comes last. */
    for (int is_strict = 0; is_strict < 2; is_strict++)
        vector_for_each(run, &space->runs)
            if ((run->denied != PROT_WRITE) == is_strict &&
                !protect(injection, run, run->own & ~run->denied))
                return false;
    space->is_open = false;
    space_count_unguarded_time(injection->thread->guard, space);
    return true;
}

bool space_open_with(struct guarded_thread *thread)
{
    AUTO(injection) struct injection injection = {0};
    return thread->space->is_open || (injection_begin(&injection, thread) &&
                                      space_open(&injection) && injection_end(&injection));
}

bool space_close_with(struct guarded_thread *thread)
{
    AUTO(injection) struct injection injection = {0};
    return !should_close(thread->space) || (injection_begin(&injection, thread) &&
                                            space_close(&injection) && injection_end(&injection));
}

void space_set_opener(struct guarded_thread *thread, bool is_opener)
{
    thread->space->opener_count += (size_t)is_opener - thread->is_opener;
    thread->is_opener = is_opener;
}

void space_count_unguarded_time(struct guard *guard, struct space *space)
{
    if (space->unguarded_since)
        guard->unguarded_ns += clock_now_ns() - space->unguarded_since;
    space->unguarded_since = 0;
}
