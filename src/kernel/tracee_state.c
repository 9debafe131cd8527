#include "kernel/tracee_state.h"

#include "base/clock.h"
#include "base/file.h"
#include <fcntl.h>
#include <sched.h>
#include <sys/uio.h>

bool tracee_get_signal_mask(pid_t tid, uint64_t *mask)
{
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof *mask, mask) == 0;
}

bool tracee_set_signal_mask(pid_t tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0;
}

size_t tracee_get_register_set(pid_t tid, unsigned set, void *bytes, size_t size)
{
    struct iovec place = {bytes, size};
    return ptrace(PTRACE_GETREGSET, tid, (uintptr_t)set, &place) == 0 ? place.iov_len : 0;
}

bool tracee_set_register_set(pid_t tid, unsigned set, const void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, (uintptr_t)set, &(struct iovec){(void *)bytes, size}) == 0;
}

uint64_t tracee_rseq_address(pid_t tid)
{
    struct __ptrace_rseq_configuration area = {0};
    ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof area, &area);
    return area.rseq_abi_pointer;
}

int tracee_open_memory(pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    return open(path, O_RDWR | O_CLOEXEC);
}

bool tracee_stops_before_sleeping(pid_t tid)
{
    /* An uninterruptible wait is mostly for a lock or a disk, but may be for another tracee. */
    const uint64_t patience_ns = NS_PER_SECOND;
    for (uint64_t start = clock_now_ns();; sched_yield()) {
        char text[1024];
        const char *name_end = file_read_short(text, sizeof text, "/proc/%d/task/%d/stat", tid, tid)
                                   ? strrchr(text, ')')
                                   : NULL;
        int state = name_end && name_end[1] ? name_end[2] : 0;
        if (state != 'R' && (state != 'D' || clock_now_ns() - start > patience_ns))
            return state == 't';
    }
}
