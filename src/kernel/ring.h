/* An event's mapped ring. One thread reads it at a time. All zeros is unmapped. */
#pragma once

#include "base/error.h"
#include <linux/perf_event.h>

struct ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
    uint64_t head; /* as ring_begin() found it */
    uint64_t tail;
};

/* Where a record that straddles the ring's end is joined. */
struct ring_scratch {
    _Alignas(8) uint8_t bytes[UINT16_MAX + 1];
};

size_t ring_page_size(void);

/* The bytes that this process's rings may lock while the user has no others; or SIZE_MAX. */
size_t ring_lockable_bytes(void);

/* `size` is a power of two and at least a page. EPERM means too little locked memory. */
MUST_USE struct pevkit_error *ring_map(struct ring *ring, int fd, size_t size);
void ring_deinit(struct ring *ring);

/* Copies `size` bytes from `position` on, across the ring's end if need be. */
void ring_copy_out(const struct ring *ring, uint64_t position, size_t size, uint8_t *copy);

/* Starts a batch of all that the kernel has written, and returns its size. */
size_t ring_begin(struct ring *ring);

/* The batch's next record, or NULL. It is valid until the next peek or the batch's end. */
const struct perf_event_header *ring_peek(const struct ring *ring, struct ring_scratch *scratch);

/* Stack copies lie far apart. This fetches the two ends of the next, if it is of the same size. */
static inline void ring_prefetch_after(const struct ring *ring,
                                       const struct perf_event_header *record)
{
    enum {
        LINE = 64,
        LINES = 6
    };
    if (record->size <= LINE * LINES)
        return;
    for (uint64_t line = 0; line < LINES; line++) {
        __builtin_prefetch(ring->data +
                           ((ring->tail + record->size + line * LINE) & (ring->size - 1)));
        __builtin_prefetch(ring->data +
                           ((ring->tail + 2 * (uint64_t)record->size + (line - LINES / 2) * LINE) &
                            (ring->size - 1)));
    }
}

static inline void ring_advance(struct ring *ring, const struct perf_event_header *record)
{
    ring->tail += record->size;
}

/* Gives the kernel back the space of the records that were stepped over. */
void ring_end(struct ring *ring);
