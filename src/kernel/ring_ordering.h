/* All the memory ordering between the kernel, which writes a ring, and its one reader. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* Acquire: the bytes before the head are whole by the time that we read them. */
static inline uint64_t ring_load_head(const struct perf_event_mmap_page *page)
{
    return __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
}

/* Release: we have finished with the bytes before the tail when the kernel reuses them. */
static inline void ring_store_tail(struct perf_event_mmap_page *page, uint64_t tail)
{
    __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}
