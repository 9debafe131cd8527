/* All the memory ordering between the kernel, which writes a ring, and its readers. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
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

/* The next two are for several readers of one ring. */
static inline uint64_t ring_load_tail(const struct perf_event_mmap_page *page)
{
    return __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE);
}

/* False if the tail is no longer at `from`. */
static inline bool ring_move_tail(struct perf_event_mmap_page *page, uint64_t from, uint64_t to)
{
    __u64 expected = from;
    return __atomic_compare_exchange_n(&page->data_tail, &expected, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}
