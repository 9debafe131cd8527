/* Rings and their records, decoded here so that the library's decoder is no part of a verdict. */
#pragma once

#include "base/cursor.h"
#include "check/kit/events.h"
#include "kernel/ring.h"

/* Samples every page fault, with its address and any other fields. */
#define SAMPLED_FAULTS(fields, ...)                                                                \
    FAULTS(.sample_period = 1, .sample_type = PERF_SAMPLE_ADDR | (fields), __VA_ARGS__)

enum {
    RING_PAGES = 16
};

struct stream {
    int fd;
    uint64_t sample_type;
    struct ring ring;
    uint64_t lost; /* the sum of the LOST records that were read */
};

/* A record is valid until the next is read. Its type is 0 if there was none. */
struct record {
    uint32_t type;
    uint16_t misc;
    struct cursor rest; /* what follows the header, or a sample's fields below */
    uint64_t identifier, ip, time, address, id, stream_id, period;
    uint32_t pid, tid, cpu;
};

/* A shared mapping of the control page and so many data pages; or NULL, with errno set. */
struct perf_event_mmap_page *try_map(int fd, size_t data_pages, int protection);
/* The same, but too little locked memory is a skip and other errors fail. */
struct perf_event_mmap_page *map_pages(int fd, size_t data_pages, int protection);

struct stream *stream_over(int fd, const struct perf_event_attr *attr, size_t data_pages);
struct stream *stream_on(struct perf_event_attr *attr, pid_t pid, int cpu);
/* On the calling thread. */
struct stream *open_stream(struct perf_event_attr *attr);

/* Opens a counter and maps its page. Skips unless that offers reads in user space. */
const struct perf_event_mmap_page *need_user_reads(struct perf_event_attr *attr, int *fd);

/* Uses CPU time until the ring has something to read, or for at most a second. */
void spin_until_records(struct stream *stream);

struct record next_record(struct stream *stream);
struct record next_of_type(struct stream *stream, uint32_t type);
/* The next of that type, which must exist. */
#define expect_record(stream, type) expect_record_named((stream), PERF_RECORD_##type, #type)
struct record expect_record_named(struct stream *stream, uint32_t type, const char *name);

/* Disables the event, and counts its unread samples. */
uint64_t count_samples(struct stream *stream);

/* Reads to the end, and gives the number of samples whose address is in those pages. */
uint64_t count_samples_in(struct stream *stream, const char *pages, size_t page_count);

/* The next sample with this address, which must exist. */
struct record expect_sample_at(struct stream *stream, const volatile void *address);

/* Touches a new page, disables the event and returns that fault's sample. */
struct record sample_one_fault(struct stream *stream);

/* The record was read to its last byte, and no further. */
void expect_whole(const struct record *record);

/* For sample_regs_user and sample_regs_intr. The stack pointer comes first on each machine. */
#if defined(__x86_64__)
#define STACK_AND_PC_REGISTERS (UINT64_C(1) << 7 | UINT64_C(1) << 8)
#elif defined(__aarch64__)
#define STACK_AND_PC_REGISTERS (UINT64_C(1) << 31 | UINT64_C(1) << 32)
#else
#define STACK_AND_PC_REGISTERS (UINT64_C(1) << 1 | UINT64_C(1) << 32)
#endif
