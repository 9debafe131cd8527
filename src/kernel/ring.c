#include "kernel/ring.h"

#include "base/text.h"
#include "kernel/ring_ordering.h"
#include "kernel/sysctl.h"
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

size_t ring_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool may_lock_any_amount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) ||
           sysctl_number("kernel/perf_event_paranoid", 2) < 0;
}

size_t ring_lockable_bytes(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur > SIZE_MAX / 2 || may_lock_any_amount())
        return SIZE_MAX;
    /* The user's allowance for each CPU is spent first, and then the process's own limit. */
    size_t allowance = (size_t)sysctl_number("kernel/perf_event_mlock_kb", 516) * 1024;
    return allowance * (size_t)sysconf(_SC_NPROCESSORS_ONLN) + limit.rlim_cur;
}

struct pevkit_error *ring_map(struct ring *ring, int fd, size_t size)
{
    /* A writable mapping is what stops the kernel from overwriting unread records. */
    void *start = mmap(NULL, ring_page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return error_system(errno, "cannot map a ring of %s", text_of_bytes(size).text);
    *ring = (struct ring){.page = start, .data = (uint8_t *)start + ring_page_size(), .size = size};
    return NULL;
}

void ring_deinit(struct ring *ring)
{
    if (ring->page)
        munmap(ring->page, ring_page_size() + ring->size);
    *ring = (struct ring){0};
}

void ring_copy_out(const struct ring *ring, uint64_t position, size_t size, uint8_t *copy)
{
    size_t offset = position & (ring->size - 1);
    size_t before_end = MINIMUM(size, ring->size - offset);
    memcpy(copy, ring->data + offset, before_end);
    memcpy(copy + before_end, ring->data, size - before_end);
}

size_t ring_begin(struct ring *ring)
{
    ring->head = ring_load_head(ring->page);
    return ring->head - ring->tail;
}

const struct perf_event_header *ring_peek(const struct ring *ring, struct ring_scratch *scratch)
{
    if (ring->tail == ring->head)
        return NULL;
    /* Sizes are multiples of 8, so a header is never split. */
    size_t offset = ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    if (UNLIKELY(record->size < sizeof *record || record->size > ring->head - ring->tail))
        return NULL;
    if (LIKELY(record->size <= ring->size - offset))
        return record;
    ring_copy_out(ring, ring->tail, record->size, scratch->bytes);
    return (const void *)scratch->bytes;
}

void ring_end(struct ring *ring)
{
    ring_store_tail(ring->page, ring->tail);
}
