/* The floor: one group read for a read, and two for anything with a beginning and an end. */
#include "contender.h"
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int leader = -1;

void contender_start(bool hardware)
{
    static const uint64_t software_events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                               PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                               PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    for (int i = 0; i < (hardware ? 1 : 4); i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
            .config = hardware ? PERF_COUNT_HW_INSTRUCTIONS : software_events[i],
            .disabled = i == 0,
            .exclude_kernel = 1,
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (fd < 0) {
            perror("perf_event_open");
            exit(1);
        }
        leader = i == 0 ? fd : leader;
    }
    /* Members that join a running group may not count, which would make its read cheaper. */
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

uint64_t contender_read(void)
{
    uint64_t words[7];
    if (read(leader, words, sizeof words) <= 0)
        exit(1);
    return words[3];
}

void contender_stop_and_start(void)
{
    contender_read();
    contender_read();
}

void contender_region(void)
{
    if (leader < 0)
        contender_start(false);
    contender_stop_and_start();
}
