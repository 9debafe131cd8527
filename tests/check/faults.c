/*
 * Preloaded, this makes a sound kernel look broken in the way that INJECTED_FAULT names. It acts
 * only on perf events' descriptors.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_injected(const char *fault, int fd)
{
    const char *chosen = getenv("INJECTED_FAULT");
    uint64_t id;
    return chosen && strcmp(chosen, fault) == 0 &&
           syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) == 0;
}

/* Takes the newest record back out of the event's ring, which has not wrapped. */
static void drop_newest_record(int fd)
{
    size_t page = (size_t)getpagesize();
    /* A second mapping is granted only at the ring's own size. */
    struct perf_event_mmap_page *ring =
        mmap(NULL, 17 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED || ring->data_head > ring->data_size)
        return;
    uint64_t newest = 0;
    for (uint64_t at = 0; at < ring->data_head;) {
        newest = at;
        at += ((const struct perf_event_header *)((const char *)ring + page + at))->size;
    }
    ring->data_head = newest;
}

/* Leaves a child that outlives its parent and ignores what it can, and says who both are. */
static void hang(void)
{
    signal(SIGTERM, SIG_IGN);
    pid_t child = fork();
    if (child > 0)
        dprintf(STDERR_FILENO, "%d %d\n", getpid(), child);
    for (;;)
        pause();
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    char ignored[32];
    snprintf(ignored, sizeof ignored, "ignored-ioctl-%lu", _IOC_NR(request));
    if (is_injected(ignored, fd))
        return 0;
    int result = (int)syscall(SYS_ioctl, fd, request, argument);
    if (request == PERF_EVENT_IOC_DISABLE && is_injected("dropped-record", fd))
        drop_newest_record(fd);
    return result;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    if (is_injected("hang", fd))
        hang();
    if (is_injected("crash", fd))
        raise(SIGKILL);
    ssize_t size = syscall(SYS_read, fd, buf, nbytes);
    bool off_by_one = is_injected("wrong-count", fd) ||
                      (is_injected("wrong-count-once", fd) && unlink("once") == 0);
    if (size >= 8 && off_by_one)
        ++*(uint64_t *)buf;
    return size;
}
