#include "session/ring_set.h"

#include "kernel/perf_control.h"
#include "session/placement.h"
#include <poll.h>
#include <time.h>

void ring_set_deinit(struct ring_set *rings)
{
    vector_for_each(ring, &rings->list) {
        ring_deinit(&ring->ring);
        if (ring->fds.count)
            close(ring->fds.items[0]);
        vector_deinit(&ring->fds);
    }
    vector_deinit(&rings->list);
}

void ring_set_use_clock(struct perf_event_attr *attr)
{
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

struct pevkit_error *ring_set_add(struct ring_set *rings, int cpu, size_t size, size_t watermark)
{
    struct event_spec spec = placement_dummy_spec();
    ring_set_use_clock(&spec.attr);
    spec.attr.disabled = spec.attr.watermark = 1;
    spec.attr.wakeup_watermark = (uint32_t)watermark;
    AUTO(pevkit_notices) struct pevkit_notices unused = {0};
    AUTO_CLOSE int fd = -1;
    TRY(event_open(&spec, &(struct event_place){0, cpu, -1, 0}, &unused, &fd));
    TRY(vector_push(&rings->list, (struct cpu_ring){.cpu = cpu}));
    struct cpu_ring *ring = &vector_last(&rings->list);
    TRY(vector_push(&ring->fds, fd));
    return ring_map(&ring->ring, take_descriptor(&fd), size);
}

static int compare_with_ring(const void *cpu, const void *ring)
{
    return COMPARE(*(const int *)cpu, ((const struct cpu_ring *)ring)->cpu);
}

size_t ring_set_index(const struct ring_set *rings, int cpu)
{
    const struct cpu_ring *ring =
        bsearch(&cpu, rings->list.items, rings->list.count, sizeof *ring, compare_with_ring);
    return (size_t)(ring - rings->list.items);
}

struct pevkit_error *cpu_ring_connect(struct cpu_ring *ring, int fd)
{
    if (!perf_control_redirect(fd, ring->fds.items[0]))
        return error_system(errno, "cannot share the ring of CPU %d", ring->cpu);
    return vector_push(&ring->fds, fd);
}

struct pevkit_error *ring_set_wait(struct ring_set *rings, int other_fd, int timeout_ms)
{
    size_t count = rings->list.count;
    AUTO_FREE struct pollfd *polled = malloc((count + 1) * sizeof *polled);
    TRY_ALLOC(polled);
    for (size_t i = 0; i < count; i++) {
        const struct cpu_ring *ring = &rings->list.items[i];
        int fd = ring->hung_up < ring->fds.count ? ring->fds.items[ring->hung_up] : -1;
        polled[i] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    polled[count] = (struct pollfd){.fd = other_fd, .events = POLLIN};
    if (poll(polled, count + 1, timeout_ms) < 0 && errno != EINTR)
        return error_system(errno, "cannot wait for the rings");
    /* An event whose thread has exited hangs up for ever. The ring wakes its other events too. */
    for (size_t i = 0; i < count; i++)
        if (polled[i].revents & ~POLLIN)
            rings->list.items[i].hung_up++;
    return NULL;
}
