/* The mapped ring: its shape, wrapping, loss, overwriting, pausing and redirection. */
#include "check/kit.h"
#include <sys/mman.h>

enum {
    SAMPLE_SIZE = sizeof(struct perf_event_header) + sizeof(uint64_t)
};

static struct stream *small_stream(struct perf_event_attr *attr)
{
    attr->disabled = 1;
    struct stream *stream = stream_over(open_event(attr), attr, 1);
    control(stream->fd, ENABLE, 0);
    return stream;
}

/* Enough faults to fill a ring of one page twice. */
static size_t flood_size(void)
{
    return 2 * page_size() / SAMPLE_SIZE;
}

static const char *flood(void)
{
    const char *pages = fresh_pages(flood_size());
    touch_pages(pages, flood_size());
    return pages;
}

CHECK("ring.size", "A ring is one page and a power of two more; any other size gives EINVAL.")
{
    expect_errno("mmap", try_map(open_event(DUMMY()), 3, PROT_READ) ? 0 : -1, EINVAL);
}

CHECK("ring.private", "A private mapping gives EINVAL.")
{
    void *start = mmap(NULL, 2 * page_size(), PROT_READ, MAP_PRIVATE, open_event(DUMMY()), 0);
    expect_errno("mmap", start == MAP_FAILED ? -1 : 0, EINVAL);
}

CHECK("ring.control-page", "A new control page says where the data lies, and that there is none.")
{
    const struct perf_event_mmap_page *page = map_pages(open_event(DUMMY()), 4, PROT_READ);
    expect_equal("data_offset", page->data_offset, page_size());
    expect_equal("data_size", page->data_size, 4 * page_size());
    expect_equal("data_head", page->data_head, 0);
    expect_equal("cap_bit0_is_deprecated", page->cap_bit0_is_deprecated, 1);
}

CHECK("ring.software-page", "A software event's page offers no counter index, and holds its count.")
{
    int fd = open_event(FAULTS());
    fault_batch();
    const struct perf_event_mmap_page *page = map_pages(fd, 0, PROT_READ);
    expect_equal("index", page->index, 0);
    expect_batches("offset", (uint64_t)page->offset, 1);
}

CHECK("ring.second-mapping", "A second mapping shows the same ring, and must have the same size.")
{
    struct stream *stream = small_stream(SAMPLED_FAULTS(0));
    expect_errno("another size", try_map(stream->fd, 2, PROT_READ | PROT_WRITE) ? 0 : -1, EINVAL);
    const struct perf_event_mmap_page *again = map_pages(stream->fd, 1, PROT_READ | PROT_WRITE);
    sample_one_fault(stream);
    expect_equal("data_head", again->data_head, stream->ring.page->data_head);
}

static void *parents_ring;

static void expect_no_ring(void)
{
    expect_errno("msync of the parent's ring", msync(parents_ring, 1, MS_ASYNC), ENOMEM);
}

CHECK("ring.fork", "A forked child does not get its parent's mapping.")
{
    parents_ring = map_pages(open_event(DUMMY()), 1, PROT_READ);
    in_child(expect_no_ring);
}

CHECK("ring.wrap", "A reader that keeps up gets every record whole, across the ring's end too.")
{
    /* These samples have 24 bytes, which divide no page. */
    struct stream *stream = small_stream(SAMPLED_FAULTS(PERF_SAMPLE_IP));
    const char *page = fresh_pages(flood_size());
    for (size_t i = 0; i < flood_size(); i++, page += page_size()) {
        touch_pages(page, 1);
        expect_in_work("ip", expect_sample_at(stream, page).ip);
    }
    expect_at_least("data_head", stream->ring.head, 3 * page_size());
    expect_equal("lost samples", stream->lost, 0);
}

CHECK("ring.full", "A full, writable ring keeps its oldest records and takes no more.")
{
    struct stream *stream = small_stream(SAMPLED_FAULTS(0));
    const char *pages = flood();
    control(stream->fd, DISABLE, 0);
    expect_between("data_head", stream->ring.page->data_head, page_size() - SAMPLE_SIZE,
                   page_size());
    expect_sample_at(stream, pages);
}

CHECK("ring.lost", "When there is room again, a LOST record accounts for every dropped sample.")
{
    struct stream *stream = small_stream(SAMPLED_FAULTS(0));
    flood();
    uint64_t samples = count_samples(stream);
    control(stream->fd, ENABLE, 0);
    touch_pages(fresh_pages(1), 1);
    expect_equal("the id", expect_record(stream, LOST).id, id_of(stream->fd));
    samples += count_samples(stream);
    expect_equal("kept and lost samples", samples + stream->lost, count_of(stream->fd));
}

/* Floods a read-only ring, and gives the address of the last page touched. */
static const struct perf_event_mmap_page *flood_read_only(struct perf_event_attr *attr,
                                                          uint64_t *last_address)
{
    attr->disabled = 1;
    int fd = open_event(attr);
    const struct perf_event_mmap_page *page = map_pages(fd, 1, PROT_READ);
    control(fd, ENABLE, 0);
    *last_address = (uintptr_t)flood() + (flood_size() - 1) * page_size();
    control(fd, DISABLE, 0);
    uint64_t written = attr->write_backward ? -page->data_head : page->data_head;
    expect_equal("bytes written", written, count_of(fd) * SAMPLE_SIZE);
    return page;
}

/* The two newest samples of a flood lie `step` bytes apart, and few others are newer. */
static void expect_newest(const struct perf_event_mmap_page *page, uint64_t newest, int64_t step,
                          uint64_t last_address)
{
    const uint64_t *words = (const void *)((const char *)page + page_size());
    uint64_t wanted = last_address;
    for (int64_t age = 0; age < STRAY_FAULTS; age++)
        if (words[(newest + (uint64_t)(age * step)) % page_size() / sizeof *words + 1] == wanted)
            wanted -= page_size();
    expect_at_least("the newest faults found in order", (last_address - wanted) / page_size(), 2);
}

CHECK("ring.overwrite", "A read-only ring never fills: new records replace the oldest.")
{
    uint64_t last_address;
    const struct perf_event_mmap_page *page = flood_read_only(SAMPLED_FAULTS(0), &last_address);
    expect_newest(page, page->data_head - SAMPLE_SIZE, -SAMPLE_SIZE, last_address);
}

CHECK("ring.backward", "With write_backward, data_head falls and points at the newest record.")
{
    uint64_t last_address;
    const struct perf_event_mmap_page *page =
        flood_read_only(SAMPLED_FAULTS(0, .write_backward = 1), &last_address);
    expect_newest(page, page->data_head, SAMPLE_SIZE, last_address);
}

CHECK("ring.pause", "PAUSE_OUTPUT drops samples, which count as lost, until it is undone.")
{
    struct stream *stream = open_stream(SAMPLED_FAULTS(0));
    const char *pages = fresh_pages(2 * BATCH);
    control(stream->fd, PAUSE_OUTPUT, 1);
    touch_pages(pages, BATCH);
    control(stream->fd, PAUSE_OUTPUT, 0);
    touch_pages(pages, 2 * BATCH);
    expect_equal("samples", count_samples_in(stream, pages, 2 * BATCH), BATCH);
    expect_batches("lost samples", stream->lost, 1);
}

static void expect_batch_in_ring(struct stream *stream, uint64_t samples)
{
    const char *pages = fresh_pages(BATCH);
    touch_pages(pages, BATCH);
    expect_equal("samples in the other event's ring", count_samples_in(stream, pages, BATCH),
                 samples);
}

CHECK("ring.redirect", "SET_OUTPUT sends an event's records to another's ring, and -1 ends that.")
{
    struct stream *stream = open_stream(DUMMY(.sample_type = PERF_SAMPLE_ADDR));
    int fd = open_event(SAMPLED_FAULTS(0));
    control(fd, SET_OUTPUT, stream->fd);
    expect_batch_in_ring(stream, BATCH);
    control(fd, SET_OUTPUT, -1L);
    expect_batch_in_ring(stream, 0);
}

CHECK("ring.redirect-at-open",
      "PERF_FLAG_FD_OUTPUT with PERF_FLAG_FD_NO_GROUP redirects at the open.")
{
    struct stream *stream = open_stream(DUMMY(.sample_type = PERF_SAMPLE_ADDR, .disabled = 1));
    expect_success("perf_event_open", try_open(SAMPLED_FAULTS(0), 0, -1, stream->fd,
                                               PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP));
    expect_batch_in_ring(stream, BATCH);
}

CHECK("ring.redirect-refused", "SET_OUTPUT across CPUs or directions gives EINVAL.")
{
    int ring = open_stream(DUMMY())->fd;
    int on_one_cpu = open_on(DUMMY(), 0, nth_cpu(0));
    int backward = open_event(DUMMY(.write_backward = 1));
    expect_errno("another cpu", ioctl(on_one_cpu, PERF_EVENT_IOC_SET_OUTPUT, ring), EINVAL);
    expect_errno("backward", ioctl(backward, PERF_EVENT_IOC_SET_OUTPUT, ring), EINVAL);
}
