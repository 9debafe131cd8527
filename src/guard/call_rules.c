#include "guard/call_rules.h"

#include "base/attributes.h"
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* clang-format off */
#define FIXED(direction, argument, type) {SHAPE_FIXED, KERNEL_##direction, argument, 0, sizeof(type)}
#define ARRAY(direction, argument, count, type) \
    {SHAPE_COUNTED, KERNEL_##direction, argument, count, sizeof(type)}
#define SHAPED(shape, direction, argument, count) \
    {SHAPE_##shape, KERNEL_##direction, argument, count, 0}
#define BYTES(direction, argument) ARRAY(direction, argument, (argument) + 1, char)
#define VECTORS(direction) SHAPED(VECTORS, direction, 1, 2)
#define ADDRESS_OUT(argument) \
    FIXED(UPDATES, argument, struct sockaddr_storage), FIXED(UPDATES, (argument) + 1, socklen_t)
#define TIME(direction, argument) FIXED(direction, argument, struct timespec)
#define MASK(argument) FIXED(READS, argument, uint64_t)
#define SELECT \
    SHAPED(BITS, UPDATES, 1, 0), SHAPED(BITS, UPDATES, 2, 0), SHAPED(BITS, UPDATES, 3, 0), \
    TIME(UPDATES, 4)
#define EVENTS ARRAY(FILLS, 1, 2, struct epoll_event)
#define NO_BUFFERS {{0}}

static const struct call_rule rules[] = {
    {SYS_read, {BYTES(FILLS, 1)}},
    {SYS_write, {BYTES(SENDS, 1)}},
    {SYS_futex, NO_BUFFERS},
    {SYS_pread64, {BYTES(FILLS, 1)}},
    {SYS_pwrite64, {BYTES(SENDS, 1)}},
    {SYS_readv, {VECTORS(FILLS)}},
    {SYS_writev, {VECTORS(SENDS)}},
    {SYS_preadv, {VECTORS(FILLS)}},
    {SYS_pwritev, {VECTORS(SENDS)}},
    {SYS_preadv2, {VECTORS(FILLS)}},
    {SYS_pwritev2, {VECTORS(SENDS)}},
    {SYS_process_vm_readv, {VECTORS(FILLS), SHAPED(REMOTE, SENDS, 3, 4)}},
    {SYS_process_vm_writev, {VECTORS(SENDS), SHAPED(REMOTE, FILLS, 3, 4)}},
    {SYS_getrandom, {BYTES(FILLS, 0)}},
    {SYS_getdents64, {BYTES(FILLS, 1)}},
    {SYS_recvfrom, {BYTES(FILLS, 1), ADDRESS_OUT(4)}},
    {SYS_sendto, {BYTES(SENDS, 1), BYTES(READS, 4)}},
    {SYS_recvmsg, {SHAPED(MESSAGE, FILLS, 1, 0)}},
    {SYS_sendmsg, {SHAPED(MESSAGE, SENDS, 1, 0)}},
    {SYS_recvmmsg, {SHAPED(MESSAGES, UPDATES, 1, 2), TIME(UPDATES, 4)}},
    {SYS_sendmmsg, {SHAPED(MESSAGES, READS, 1, 2)}},
    {SYS_accept, {ADDRESS_OUT(1)}},
    {SYS_accept4, {ADDRESS_OUT(1)}},
    {SYS_connect, {BYTES(READS, 1)}},
    {SYS_ppoll, {ARRAY(UPDATES, 0, 1, struct pollfd), TIME(UPDATES, 2), MASK(3)}},
    {SYS_pselect6, {SELECT}},
    {SYS_epoll_pwait, {EVENTS, MASK(4)}},
    {SYS_epoll_pwait2, {EVENTS, TIME(READS, 3), MASK(4)}},
    {SYS_nanosleep, {TIME(READS, 0), TIME(UPDATES, 1)}},
    {SYS_clock_nanosleep, {TIME(READS, 2), TIME(UPDATES, 3)}},
    {SYS_wait4, {FIXED(UPDATES, 1, int), FIXED(UPDATES, 3, struct rusage)}},
    {SYS_waitid, {FIXED(UPDATES, 2, siginfo_t), FIXED(UPDATES, 4, struct rusage)}},
    {SYS_rt_sigtimedwait, {MASK(0), FIXED(UPDATES, 1, siginfo_t), TIME(READS, 2)}},
    {SYS_rt_sigsuspend, {MASK(0)}},
#ifdef SYS_poll
    {SYS_poll, {ARRAY(UPDATES, 0, 1, struct pollfd)}},
    {SYS_select, {SELECT}},
    {SYS_epoll_wait, {EVENTS}},
    {SYS_pause, NO_BUFFERS},
    {SYS_fork, NO_BUFFERS},
    {SYS_vfork, NO_BUFFERS},
#endif
    /* These use no memory, or fail before they have done anything. */
    {SYS_clone, NO_BUFFERS},
    {SYS_clone3, NO_BUFFERS},
    {SYS_execve, NO_BUFFERS},
    {SYS_execveat, NO_BUFFERS},
    {SYS_exit, NO_BUFFERS},
    {SYS_exit_group, NO_BUFFERS},
    {SYS_openat, NO_BUFFERS},
    {SYS_close, NO_BUFFERS},
    {SYS_flock, NO_BUFFERS},
    {SYS_fsync, NO_BUFFERS},
    {SYS_fdatasync, NO_BUFFERS},
    {SYS_lseek, NO_BUFFERS},
    {SYS_sched_yield, NO_BUFFERS},
    {SYS_getpid, NO_BUFFERS},
    {SYS_gettid, NO_BUFFERS},
    {SYS_kill, NO_BUFFERS},
    {SYS_tgkill, NO_BUFFERS},
};
/* clang-format on */

const struct call_rule *call_rule_find(long number)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}
