#include "capture/wait_catcher.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash_map.h"
#include "kernel/task_waits.h"
#include "kernel/tasks.h"
#include "kernel/tracee.h"
#include "profile/wall_events.h"
#include "record/thread_marks.h"

#if defined(__x86_64__)
#define STACK_POINTER_AND_PC (UINT64_C(3) << 7)
#elif defined(__aarch64__)
#define STACK_POINTER_AND_PC (UINT64_C(3) << 31)
#else
#define STACK_POINTER_AND_PC 0
#endif

enum {
    LOOK_INTERVAL_NS = 125000, /* on average */
    MOST_LOOKS_SAVED_UP = 512
};

struct watched_thread {
    uint32_t pid;
    uint64_t blocked_since; /* 0 unless it is blocked */
    bool is_running;
    bool has_stack;
    bool is_queued;
    bool may_be_dead; /* first seen as it left a CPU, which a task also does after its EXIT */
};

struct stack_catch {
    uint32_t tid;
    uint64_t blocked_since;
    uint64_t time; /* when the copy was complete */
    struct task_place place;
    size_t offset;
    size_t size;
};

struct wait_catcher {
    struct made_event event;
    size_t stack_bytes;
    uint64_t least_age_ns;
    struct hash_map threads;
    size_t running_count;
    VECTOR(uint32_t) queue; /* of threads that may lack a stack, oldest first */
    uint64_t paid_until;    /* looks are rationed by the clock */
    VECTOR(struct stack_catch) catches;
    size_t released_count;
    struct buffer copies;
};

struct pevkit_error *wait_catcher_create(size_t event_index, size_t stack_bytes,
                                         uint64_t least_age_ns, struct wait_catcher **catcher)
{
    TRY_ALLOC(*catcher = calloc(1, sizeof **catcher));
    made_event_init(&(*catcher)->event, WAIT_STACK_EVENT, event_index,
                    PERF_COUNT_SW_CONTEXT_SWITCHES, stack_bytes ? STACK_POINTER_AND_PC : 0);
    (*catcher)->stack_bytes = stack_bytes;
    (*catcher)->least_age_ns = least_age_ns;
    return NULL;
}

void wait_catcher_destroy(struct wait_catcher *catcher)
{
    if (!catcher)
        return;
    hash_map_for_each(entry, &catcher->threads)
        free(entry->pointer);
    hash_map_deinit(&catcher->threads);
    vector_deinit(&catcher->queue);
    vector_deinit(&catcher->catches);
    buffer_deinit(&catcher->copies);
    free(catcher);
}

const struct pevkit_event_info *wait_catcher_event(const struct wait_catcher *catcher)
{
    return &catcher->event.info;
}

static struct watched_thread *find_thread(const struct wait_catcher *catcher, uint32_t tid)
{
    return hash_map_find_pointer(&catcher->threads, tid);
}

static void set_running(struct wait_catcher *catcher, struct watched_thread *thread, bool running)
{
    catcher->running_count += (size_t)running - (size_t)thread->is_running;
    thread->is_running = running;
    thread->blocked_since = 0;
    thread->has_stack &= !running;
}

static struct pevkit_error *set_blocked(struct wait_catcher *catcher, struct watched_thread *thread,
                                        const struct pevkit_record *record)
{
    thread->blocked_since = record->time;
    if (thread->has_stack || thread->is_queued)
        return NULL;
    thread->is_queued = true;
    return vector_push(&catcher->queue, record->tid);
}

static void forget_thread(struct wait_catcher *catcher, uint32_t tid, struct watched_thread *thread)
{
    set_running(catcher, thread, false);
    hash_map_remove(&catcher->threads, tid);
    free(thread);
}

struct pevkit_error *wait_catcher_observe(struct wait_catcher *catcher,
                                          const struct pevkit_record *record)
{
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool is_name = record->type == PERF_RECORD_COMM && !(record->misc & MARK_BYSTANDER);
    struct watched_thread *thread = find_thread(catcher, record->tid);
    if (record->type == PERF_RECORD_EXIT && thread) {
        forget_thread(catcher, record->tid, thread);
        return NULL;
    }
    if ((!is_switch && (!is_name || thread)) || (int32_t)record->tid <= 0)
        return NULL;
    if (!thread) {
        struct hash_entry *entry;
        TRY(hash_map_entry(&catcher->threads, record->tid, &entry));
        TRY_ALLOC(entry->pointer = thread = calloc(1, sizeof *thread));
        thread->may_be_dead = is_switch && record->context_switch.out;
    }
    thread->pid = record->pid;
    /* A name that comes first, without an exec, describes a thread older than the recording. */
    set_running(catcher, thread, is_switch ? !record->context_switch.out : record->comm.exec);
    if (thread->is_running || (is_switch && record->context_switch.preempted))
        return NULL;
    return set_blocked(catcher, thread, record);
}

void wait_catcher_excuse(struct wait_catcher *catcher, uint32_t tid)
{
    struct watched_thread *thread = find_thread(catcher, tid);
    if (thread)
        thread->has_stack = true;
}

bool wait_catcher_knows(const struct wait_catcher *catcher, uint32_t tid)
{
    return find_thread(catcher, tid) != NULL;
}

size_t wait_catcher_running_count(const struct wait_catcher *catcher)
{
    return catcher->running_count;
}

static struct pevkit_error *copy_stack(struct wait_catcher *catcher, uint32_t tid,
                                       const struct watched_thread *thread,
                                       struct pevkit_notices *notices)
{
    struct stack_catch caught = {
        .tid = tid, .blocked_since = thread->blocked_since, .offset = catcher->copies.size};
    if (!task_read_wait_place((pid_t)tid, &caught.place)) {
        if (errno != EPERM && errno != EACCES)
            return NULL;
        return notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                           "some waits have no stack, since this user may not trace their threads; "
                           "kernel.yama.ptrace_scope may allow only a command that pevkit starts");
    }
    if (!buffer_reserve(&catcher->copies, catcher->stack_bytes + 1))
        return error_no_memory();
    caught.size = tracee_read_some((pid_t)tid, caught.place.stack_pointer,
                                   catcher->copies.bytes + caught.offset, catcher->stack_bytes);
    catcher->copies.size += ALIGN_UP(caught.size, 8);
    caught.time = clock_now_ns();
    return vector_push(&catcher->catches, caught);
}

struct pevkit_error *wait_catcher_look(struct wait_catcher *catcher, struct pevkit_notices *notices)
{
    uint64_t now = clock_now_ns();
    uint64_t saved_up_ns = (uint64_t)MOST_LOOKS_SAVED_UP * LOOK_INTERVAL_NS;
    catcher->paid_until = MAXIMUM(catcher->paid_until, now - saved_up_ns);
    size_t kept = 0;
    vector_for_each(tid, &catcher->queue) {
        struct watched_thread *thread = find_thread(catcher, *tid);
        if (!thread)
            continue;
        if (thread->may_be_dead && task_has_exited((pid_t)*tid, false)) {
            forget_thread(catcher, *tid, thread);
            continue;
        }
        thread->may_be_dead = false;
        bool lacks_stack = thread->blocked_since && !thread->has_stack;
        thread->is_queued = lacks_stack && (catcher->paid_until > now ||
                                            thread->blocked_since + catcher->least_age_ns > now);
        if (thread->is_queued) {
            catcher->queue.items[kept++] = *tid;
        } else if (lacks_stack) {
            catcher->paid_until += LOOK_INTERVAL_NS;
            TRY(copy_stack(catcher, *tid, thread, notices));
        }
    }
    catcher->queue.count = kept;
    return NULL;
}

struct pevkit_error *wait_catcher_release(struct wait_catcher *catcher, uint64_t time,
                                          struct recorder *recorder)
{
    while (catcher->released_count < catcher->catches.count) {
        const struct stack_catch *caught = &catcher->catches.items[catcher->released_count];
        if (caught->time >= time)
            return NULL;
        catcher->released_count++;
        const struct watched_thread *thread = find_thread(catcher, caught->tid);
        if (!thread || thread->blocked_since != caught->blocked_since)
            continue;
        const uint64_t registers[] = {caught->place.stack_pointer, caught->place.pc};
        struct pevkit_record record =
            made_event_sample(&catcher->event, thread->pid, caught->tid, caught->time);
        record.sample.ip = caught->place.pc;
        record.sample.user_abi = PERF_SAMPLE_REGS_ABI_64;
        record.sample.user_registers = registers;
        record.sample.user_stack = catcher->copies.bytes + caught->offset;
        record.sample.user_stack_size = caught->size;
        TRY(recorder_add(recorder, &record));
    }
    catcher->catches.count = catcher->released_count = catcher->copies.size = 0;
    return NULL;
}
