#include "base/shared_log.h"

#include <sys/mman.h>

enum {
    RETURNED_AT_ONCE = 1 << 20,
    LATE_WRITER_WAIT_US = 50,
};

/* The log is all zeros where no entry is. */
struct frame {
    uint32_t size; /* its own bytes too */
    _Atomic uint32_t is_published;
};

struct pevkit_error *shared_log_init(struct shared_log *log, size_t capacity, size_t largest_entry)
{
    /* An entry that would wrap runs on past the end. */
    size_t mapped = capacity + sizeof(struct frame) + ALIGN_UP(largest_entry, 8);
    void *bytes = mmap(NULL, mapped, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRY_ALLOC(bytes != MAP_FAILED);
    madvise(bytes, mapped, MADV_NOHUGEPAGE);
    *log = (struct shared_log){.bytes = bytes, .capacity = capacity, .mapped = mapped};
    return NULL;
}

void shared_log_deinit(struct shared_log *log)
{
    if (log->bytes)
        munmap(TAKE(log->bytes), log->mapped);
}

static struct frame *frame_at(const struct shared_log *log, uint64_t position)
{
    return (void *)(log->bytes + position % log->capacity);
}

static uint64_t start_of_stride(uint64_t position)
{
    return position - position % RETURNED_AT_ONCE;
}

void *shared_log_reserve(struct shared_log *log, size_t size)
{
    size_t framed = sizeof(struct frame) + ALIGN_UP(size, 8);
    uint64_t start = log->reserved;
    do {
        if (start + framed > start_of_stride(log->consumed) + log->capacity)
            return NULL;
    } while (!atomic_compare_exchange_weak(&log->reserved, &start, start + framed));
    struct frame *frame = frame_at(log, start);
    frame->size = (uint32_t)framed;
    return frame + 1;
}

void shared_log_publish(void *entry)
{
    ((struct frame *)entry)[-1].is_published = true;
}

const void *shared_log_peek(struct shared_log *log)
{
    if (log->consumed == log->reserved)
        return NULL;
    const struct frame *frame = frame_at(log, log->consumed);
    while (!frame->is_published)
        usleep(LATE_WRITER_WAIT_US);
    return frame + 1;
}

void shared_log_pop(struct shared_log *log)
{
    struct frame *frame = frame_at(log, log->consumed);
    uint64_t end = log->consumed + frame->size;
    memset(frame, 0, frame->size);
    for (uint64_t at = start_of_stride(log->consumed); at < start_of_stride(end);
         at += RETURNED_AT_ONCE)
        madvise(frame_at(log, at), RETURNED_AT_ONCE, MADV_DONTNEED);
    log->consumed = end;
}
