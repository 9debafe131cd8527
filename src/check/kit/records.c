#include "check/kit/records.h"

#include "check/kit/work.h"
#include "kernel/sysctl.h"
#include "kernel/user_counter.h"
#include <sys/mman.h>

struct perf_event_mmap_page *try_map(int fd, size_t data_pages, int protection)
{
    void *start = mmap(NULL, (1 + data_pages) * page_size(), protection, MAP_SHARED, fd, 0);
    return start == MAP_FAILED ? NULL : start;
}

struct perf_event_mmap_page *map_pages(int fd, size_t data_pages, int protection)
{
    struct perf_event_mmap_page *page = try_map(fd, data_pages, protection);
    if (!page && errno == EPERM)
        skip("too little locked memory is left for a ring (ulimit -l)");
    expect_success("mmap", page ? 0 : -1);
    return page;
}

struct stream *stream_over(int fd, const struct perf_event_attr *attr, size_t data_pages)
{
    struct stream *stream = malloc(sizeof *stream);
    need("allocate memory", stream ? 0 : -1);
    struct perf_event_mmap_page *page = map_pages(fd, data_pages, PROT_READ | PROT_WRITE);
    *stream = (struct stream){
        .fd = fd,
        .sample_type = attr->sample_type,
        .ring = {.page = page,
                 .data = (uint8_t *)page + page_size(),
                 .size = data_pages * page_size()},
    };
    return stream;
}

struct stream *stream_on(struct perf_event_attr *attr, pid_t pid, int cpu)
{
    /* Nothing may count before there is a ring for its samples. */
    bool enabled = !attr->disabled;
    attr->disabled = 1;
    struct stream *stream = stream_over(open_on(attr, pid, cpu), attr, RING_PAGES);
    if (enabled)
        control(stream->fd, ENABLE, 0);
    return stream;
}

struct stream *open_stream(struct perf_event_attr *attr)
{
    return stream_on(attr, 0, -1);
}

const struct perf_event_mmap_page *need_user_reads(struct perf_event_attr *attr, int *fd)
{
    need_counters();
    if (!HAS_USER_COUNTERS)
        skip("pevkit reads no counter in user space on this architecture");
#ifdef __aarch64__
    if (sysctl_number("kernel/perf_user_access", 0) != 1)
        skip("kernel.perf_user_access is not 1");
    attr->config1 = 1 << 1; /* the PMU's "rdpmc" term */
#endif
    *fd = open_event(attr);
    const struct perf_event_mmap_page *page = map_pages(*fd, 0, PROT_READ);
    if (!page->cap_user_rdpmc)
        skip("the page does not offer cap_user_rdpmc");
    return page;
}

void spin_until_records(struct stream *stream)
{
    for (int waits = 0; waits < 1000 && ring_begin(&stream->ring) == 0; waits++)
        spin_ns(NS_PER_MS);
}

static void decode_sample(struct record *sample, uint64_t fields)
{
    struct cursor *rest = &sample->rest;
    sample->identifier = fields & PERF_SAMPLE_IDENTIFIER ? cursor_u64(rest) : 0;
    sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(rest) : 0;
    sample->pid = fields & PERF_SAMPLE_TID ? cursor_u32(rest) : 0;
    sample->tid = fields & PERF_SAMPLE_TID ? cursor_u32(rest) : 0;
    sample->time = fields & PERF_SAMPLE_TIME ? cursor_u64(rest) : 0;
    sample->address = fields & PERF_SAMPLE_ADDR ? cursor_u64(rest) : 0;
    sample->id = fields & PERF_SAMPLE_ID ? cursor_u64(rest) : 0;
    sample->stream_id = fields & PERF_SAMPLE_STREAM_ID ? cursor_u64(rest) : 0;
    sample->cpu = fields & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(rest) : 0;
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(rest) : 0;
    if (rest->overrun)
        fail("a sample: expected every field of sample_type, observed too few bytes");
}

struct record next_record(struct stream *stream)
{
    static struct ring_scratch scratch;
    ring_end(&stream->ring);
    size_t unread = ring_begin(&stream->ring);
    expect_between("unread bytes in the ring", unread, 0, stream->ring.size);
    const struct perf_event_header *header = ring_peek(&stream->ring, &scratch);
    if (!header) {
        expect_equal("bytes that make no whole record", unread, 0);
        return (struct record){0};
    }
    expect_equal("a record's size modulo 8", header->size % 8, 0);
    ring_advance(&stream->ring, header);
    struct record record = {.type = header->type,
                            .misc = header->misc,
                            .rest = cursor_over(header + 1, header->size - sizeof *header)};
    if (record.type == PERF_RECORD_SAMPLE)
        decode_sample(&record, stream->sample_type);
    if (record.type == PERF_RECORD_LOST) {
        record.id = cursor_u64(&record.rest);
        stream->lost += cursor_u64(&record.rest);
    }
    return record;
}

struct record next_of_type(struct stream *stream, uint32_t type)
{
    struct record record;
    do
        record = next_record(stream);
    while (record.type && record.type != type);
    return record;
}

struct record expect_record_named(struct stream *stream, uint32_t type, const char *name)
{
    struct record record = next_of_type(stream, type);
    if (!record.type)
        fail("the ring: expected a %s record, observed none", name);
    return record;
}

uint64_t count_samples(struct stream *stream)
{
    control(stream->fd, DISABLE, 0);
    uint64_t count = 0;
    while (next_of_type(stream, PERF_RECORD_SAMPLE).type)
        count++;
    return count;
}

uint64_t count_samples_in(struct stream *stream, const char *pages, size_t page_count)
{
    uint64_t count = 0;
    for (struct record sample; (sample = next_of_type(stream, PERF_RECORD_SAMPLE)).type;)
        count += sample.address - (uintptr_t)pages < page_count * page_size();
    return count;
}

struct record expect_sample_at(struct stream *stream, const volatile void *address)
{
    for (struct record sample; (sample = next_of_type(stream, PERF_RECORD_SAMPLE)).type;)
        if (sample.address == (uintptr_t)address)
            return sample;
    fail("the ring: expected a sample with the address %#tx, observed none", (ptrdiff_t)address);
}

struct record sample_one_fault(struct stream *stream)
{
    const char *page = fresh_pages(1);
    touch_pages(page, 1);
    control(stream->fd, DISABLE, 0);
    return expect_sample_at(stream, page);
}

void expect_whole(const struct record *record)
{
    if (record->rest.overrun)
        fail("the record: expected all its fields, observed too few bytes");
    expect_equal("bytes after the record's last field", record->rest.remaining, 0);
}
