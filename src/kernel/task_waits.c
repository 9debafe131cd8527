#include "kernel/task_waits.h"

#include "base/file.h"
#include <fcntl.h>
#include <sys/stat.h>

static uint64_t take_last_number(char *text)
{
    char *space = strrchr(text, ' ');
    if (!space)
        return 0;
    *space = 0;
    return strtoull(space + 1, NULL, 16);
}

bool task_read_wait_place(pid_t tid, struct task_place *place)
{
    char text[256];
    if (!file_read_short(text, sizeof text, "/proc/%d/task/%d/syscall", tid, tid))
        return false;
    place->pc = take_last_number(text);
    place->stack_pointer = take_last_number(text);
    errno = EAGAIN;
    return place->pc != 0;
}

bool task_ids_are_the_kernels(void)
{
    const ino_t root_namespace = 0xeffffffc;
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == root_namespace;
}

int task_open_times(pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", tid, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool task_read_times(int fd, struct task_times *times)
{
    char text[80] = "";
    if (pread(fd, text, sizeof text - 1, 0) <= 0)
        return false;
    char *rest;
    times->running_ns = strtoull(text, &rest, 10);
    times->runnable_ns = strtoull(rest, &rest, 10);
    times->turns = strtoull(rest, NULL, 10);
    return true;
}
