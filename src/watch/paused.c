/* Hits of paused threads: judged and copied on the tracer's thread, and counted on the caller's. */
#include "base/clock.h"
#include "record/layout.h"
#include "watch/watcher.h"

enum {
    STACK_COPY = 128 << 10,
    QUEUE_LIMIT = 32 << 20, /* beyond it, the paused thread waits for the reader */
    LARGEST_TYPED_PART = 256,
};

/* Followed by the changes, and then the stack. */
struct queued_hit {
    struct pevkit_watch *watch;
    uint64_t time;
    uint64_t pc;
    uint32_t pid;
    uint32_t tid;
    uint64_t registers[MOST_SAMPLED_REGISTERS];
    size_t changes_size;
    size_t stack_size;
    bool is_past;
};

static void pad(struct buffer *buffer)
{
    buffer_append_zeros(buffer, ALIGN_UP(buffer->size, 8) - buffer->size);
}

/* Appends the change to the part that holds one byte, and returns where that part ends. */
static uint64_t append_change(const struct paused_access *access, uint64_t offset,
                              const struct value_condition *condition, bool *holds,
                              struct buffer *out)
{
    const struct watched_range *range = access->range;
    uint64_t end = access->offset + access->size;
    AUTO(buffer) struct buffer path = {0};
    struct value_part part = value_find_part(range->type, offset, 1, &path);
    if (part.size > LARGEST_TYPED_PART) {
        part = (struct value_part){NULL, offset, MINIMUM(end - offset, LARGEST_TYPED_PART)};
        path.size = 0;
        buffer_append_format(&path, "+%zu", (size_t)offset);
    }
    uint8_t after[LARGEST_TYPED_PART];
    const uint8_t *before = range->value + part.offset;
    memcpy(after, before, part.size);
    uint64_t first = MAXIMUM(part.offset, access->offset);
    memcpy(after + (first - part.offset), access->bytes + (first - access->offset),
           MINIMUM(part.offset + part.size, end) - first);
    *holds |=
        !condition || (part.type && value_condition_holds(condition, part.type, before, after));

    struct stored_change change = {part.type, (uint32_t)part.size, 0};
    change.stored_size = (uint32_t)ALIGN_UP(sizeof change + 2 * part.size + path.size + 1, 8);
    buffer_append(out, &change, sizeof change);
    buffer_append(out, before, part.size);
    buffer_append(out, after, part.size);
    buffer_append(out, buffer_text(&path), path.size + 1);
    pad(out);
    return part.offset + part.size;
}

/* One change for each part that differs, or else for the first. Says if the condition holds. */
static bool append_changes(const struct paused_access *access,
                           const struct value_condition *condition, struct buffer *out)
{
    uint8_t *value = access->range->value;
    size_t start = out->size;
    bool holds = false;
    for (uint64_t offset = access->offset; offset < access->offset + access->size;) {
        if (value[offset] == access->bytes[offset - access->offset])
            offset++;
        else
            offset = append_change(access, offset, condition, &holds, out);
    }
    if (out->size == start)
        append_change(access, access->offset, condition, &holds, out);
    memcpy(value + access->offset, access->bytes, access->size);
    return holds;
}

static struct pevkit_error *enqueue(struct pevkit_watcher *watcher, const struct buffer *hit)
{
    struct hit_queue *queue = &watcher->queue;
    TRY(buffer_status(hit));
    pthread_mutex_lock(&watcher->lock);
    while (queue->filling.size > QUEUE_LIMIT && !queue->closing)
        pthread_cond_wait(&queue->has_room, &watcher->lock);
    buffer_append(&queue->filling, hit->bytes, hit->size);
    struct pevkit_error *error = buffer_status(&queue->filling);
    pthread_mutex_unlock(&watcher->lock);
    return error;
}

struct pevkit_error *source_report(struct watched_process *process, struct traced_thread *thread,
                                   const struct paused_access *access)
{
    struct pevkit_watcher *watcher = process->watcher;
    if (watcher->stopped_thread)
        return NULL;
    if (thread->is_bystander) {
        memcpy(access->range->value + access->offset, access->bytes, access->size);
        return NULL;
    }
    struct queued_hit hit = {.watch = access->range->watch,
                             .time = clock_now_ns(),
                             .pc = access->pc,
                             .pid = (uint32_t)process->pid,
                             .tid = (uint32_t)thread->tid,
                             .is_past = access->is_past};
    memcpy(hit.registers, access->registers,
           count_bits(tracee_general_register_mask()) * sizeof *hit.registers);
    struct buffer *out = &watcher->queue.building;
    out->size = 0;
    buffer_append_zeros(out, sizeof hit);
    bool holds = !access->range->value || append_changes(access, watcher->condition, out);
    /* The condition may hold for another thread's value, so this one must not be blamed. */
    bool is_unjudged = watcher->condition && access->values_are_unsure;
    hit.watch->unjudged += is_unjudged;
    if (!holds || is_unjudged)
        return buffer_status(out);
    if (access->values_are_unsure)
        out->size = sizeof hit;
    TRY_ALLOC(buffer_reserve(out, STACK_COPY) && !out->failed);
    hit.changes_size = out->size - sizeof hit;
    if (access->stack_pointer && !watcher->options.count_only)
        hit.stack_size = tracee_read_some(thread->tid, access->stack_pointer,
                                          out->bytes + out->size, STACK_COPY);
    out->size += hit.stack_size;
    pad(out);
    memcpy(out->bytes, &hit, sizeof hit);
    if (watcher->options.stop && access->stack_pointer) {
        watcher->stopped_thread = thread->tid;
        watcher->stopped_process = process->pid;
        tracer_leave(process->tracer);
    }
    return enqueue(watcher, out);
}

static struct pevkit_error *count_queued(const struct pevkit_watcher *watcher,
                                         const struct queued_hit *hit)
{
    const uint8_t *changes = (const uint8_t *)(hit + 1);
    struct pevkit_record sample = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .event = watcher->carrier,
        .time = hit->time,
        .pid = hit->pid,
        .tid = hit->tid,
        .sample = {.ip = hit->pc,
                   .period = 1,
                   .user_abi = PERF_SAMPLE_REGS_ABI_64,
                   .user_registers = hit->registers,
                   .user_stack = changes + hit->changes_size,
                   .user_stack_size = hit->stack_size},
    };
    return tally_add_hit(&(struct raw_hit){.watch = hit->watch,
                                           .sample = &sample,
                                           .is_past = hit->is_past,
                                           .changes = changes,
                                           .changes_size = hit->changes_size});
}

static bool refill(struct pevkit_watcher *watcher)
{
    struct hit_queue *queue = &watcher->queue;
    struct buffer emptied = queue->taken;
    emptied.size = queue->taken_offset = 0;
    pthread_mutex_lock(&watcher->lock);
    queue->taken = queue->filling;
    queue->filling = emptied;
    pthread_cond_signal(&queue->has_room);
    pthread_mutex_unlock(&watcher->lock);
    return queue->taken.size > 0;
}

struct pevkit_error *paused_take(struct pevkit_watcher *watcher, uint64_t time)
{
    struct hit_queue *queue = &watcher->queue;
    while (queue->taken_offset < queue->taken.size || refill(watcher)) {
        const struct queued_hit *hit = (const void *)(queue->taken.bytes + queue->taken_offset);
        if (hit->time > time)
            break;
        queue->taken_offset += ALIGN_UP(sizeof *hit + hit->changes_size + hit->stack_size, 8);
        TRY(count_queued(watcher, hit));
    }
    return NULL;
}

void paused_close_queue(struct pevkit_watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->queue.closing = true;
    pthread_cond_signal(&watcher->queue.has_room);
    pthread_mutex_unlock(&watcher->lock);
}
