/* perf_event_open(2) as it is: no validation, no fallback. */
#pragma once

#include "base/attributes.h"
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a descriptor, or -1 with errno set. */
static inline int perf_call_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                                 unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
}

/*
 * read(2), returning -errno. On x86 the kernel leaves the return predictor empty, so that each
 * frame between a system call and its caller, libc's too, costs 2% of reading a group.
 */
ALWAYS_INLINE ssize_t perf_call_read(int fd, void *bytes, size_t size)
{
#ifdef __x86_64__
    ssize_t result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((long)SYS_read), "D"((long)fd), "S"(bytes), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    ssize_t result = read(fd, bytes, size);
    return result < 0 ? -errno : result;
#endif
}
