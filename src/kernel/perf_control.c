#include "kernel/perf_control.h"

#include "base/cursor.h"
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LARGEST_READ = 16 * 1024, /* the kernel refuses a group whose reading would be larger */
    GROUP_READ_TRIES = 1000
};

bool perf_control_enable(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool perf_control_disable(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) == 0;
}

bool perf_control_id(int fd, uint64_t *id)
{
    return ioctl(fd, PERF_EVENT_IOC_ID, id) == 0;
}

bool perf_control_redirect(int fd, int ring_fd)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) == 0;
}

static uint64_t take_if(struct cursor *reading, uint64_t present)
{
    return present ? cursor_u64(reading) : 0;
}

bool perf_control_read_totals(int fd, uint64_t read_format, struct perf_totals *totals)
{
    bool group = read_format & PERF_FORMAT_GROUP;
    uint64_t own_id = 0;
    if (group && !perf_control_id(fd, &own_id))
        return false;
    uint8_t bytes[LARGEST_READ];
    ssize_t size;
    /* ECHILD passes once a thread has finished inheriting or leaving the group. */
    for (int tries = 1; (size = read(fd, bytes, sizeof bytes)) < 0; tries++) {
        if (errno != ECHILD || tries == GROUP_READ_TRIES)
            return false;
        usleep(100);
    }

    struct cursor reading = cursor_over(bytes, (size_t)size);
    totals->count = cursor_u64(&reading);
    take_if(&reading, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    take_if(&reading, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t id;
    do {
        if (group)
            totals->count = cursor_u64(&reading);
        id = take_if(&reading, read_format & PERF_FORMAT_ID);
        totals->lost = take_if(&reading, read_format & PERF_FORMAT_LOST);
    } while (group && id != own_id && !reading.overrun);
    /* A pinned event that lost its counter reads as the end of the file. */
    if (reading.overrun)
        errno = ENODATA;
    return !reading.overrun;
}
