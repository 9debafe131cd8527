/* attr.size, by which programs and kernels of different ages understand each other. */
#include "check/kit.h"

enum {
    FUTURE_SIZE = 1024
};

/* An attr for page faults, followed by zeros for two pages. */
static struct perf_event_attr *attr_of_size(size_t size)
{
    struct perf_event_attr *attr = (void *)fresh_pages(2);
    *attr = *FAULTS();
    attr->size = (uint32_t)size;
    return attr;
}

static void expect_to_count(struct perf_event_attr *attr)
{
    int fd = open_event(attr);
    fault_batch();
    expect_batches("faults", count_of(fd), 1);
}

CHECK("size.zero", "A size of 0 stands for the first published attr.")
{
    expect_to_count(attr_of_size(0));
}

CHECK("size.older", "Each older size is accepted, and the bytes past it are not looked at.")
{
    for (size_t size = PERF_ATTR_SIZE_VER0; size <= PERF_ATTR_SIZE_VER5; size += 8) {
        struct perf_event_attr *attr = attr_of_size(size);
        memset((char *)attr + size, 0xff, FUTURE_SIZE);
        expect_to_count(attr);
    }
}

CHECK("size.too-small", "A size below that of the first published attr gives E2BIG.")
{
    expect_refused(attr_of_size(PERF_ATTR_SIZE_VER0 - 8), E2BIG);
}

CHECK("size.newer", "An attr larger than the kernel's is accepted if the rest is zeros.")
{
    expect_to_count(attr_of_size(FUTURE_SIZE));
}

CHECK("size.unknown-member", "A byte that is set past the kernel's own attr gives E2BIG.")
{
    struct perf_event_attr *attr = attr_of_size(FUTURE_SIZE);
    ((char *)attr)[FUTURE_SIZE - 1] = 1;
    expect_refused(attr, E2BIG);
}

CHECK("size.written-back", "A size above a page gives E2BIG, which writes back the kernel's own.")
{
    struct perf_event_attr *attr = attr_of_size(page_size() + 8);
    expect_refused(attr, E2BIG);
    expect_between("the size written back", attr->size, PERF_ATTR_SIZE_VER0, FUTURE_SIZE);
    expect_to_count(attr);
    note("the kernel's attr has %u bytes", attr->size);
}
