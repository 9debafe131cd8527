#include "session/end_watch.h"

#include "base/clock.h"
#include "kernel/tasks.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#define TICK_NS (10 * NS_PER_MS)

static bool add_to_poll_set(const struct end_watch *watch, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return fd >= 0 && epoll_ctl(watch->poll_set, EPOLL_CTL_ADD, fd, &event) == 0;
}

struct pevkit_error *end_watch_init(struct end_watch *watch)
{
    *watch = (struct end_watch){
        .poll_set = epoll_create1(EPOLL_CLOEXEC),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .deadline_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
        .tick_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
    };
    if (watch->poll_set >= 0 && add_to_poll_set(watch, watch->wake_fd) &&
        add_to_poll_set(watch, watch->deadline_fd) && add_to_poll_set(watch, watch->tick_fd))
        return NULL;
    return error_system(errno, "cannot prepare to wait for the target");
}

void end_watch_deinit(struct end_watch *watch)
{
    vector_for_each(task, &watch->running)
        close_and_forget(&task->fd);
    vector_deinit(&watch->running);
    close_and_forget(&watch->poll_set);
    close_and_forget(&watch->wake_fd);
    close_and_forget(&watch->deadline_fd);
    close_and_forget(&watch->tick_fd);
}

static void set_timer(int fd, uint64_t first_ns, uint64_t interval_ns)
{
    struct itimerspec setting = {clock_timespec(interval_ns), clock_timespec(first_ns)};
    timerfd_settime(fd, 0, &setting, NULL);
}

struct pevkit_error *end_watch_add_task(struct end_watch *watch, pid_t id, bool whole_process)
{
    TRY(vector_push(&watch->running, (struct watched_task){id, whole_process, -1}));
    AUTO_CLOSE int fd = task_open_exit_descriptor(id, whole_process);
    if (add_to_poll_set(watch, fd))
        vector_last(&watch->running).fd = take_descriptor(&fd);
    else
        set_timer(watch->tick_fd, TICK_NS, TICK_NS);
    return NULL;
}

void end_watch_set_deadline(struct end_watch *watch, uint64_t nanoseconds_from_now)
{
    set_timer(watch->deadline_fd, nanoseconds_from_now, 0);
}

void end_watch_wake(const struct end_watch *watch)
{
    eventfd_write(watch->wake_fd, 1);
}

static void forget_task(struct end_watch *watch, size_t index)
{
    int *fd = &watch->running.items[index].fd;
    /* Closing is not enough while a forked child has a copy. */
    if (*fd >= 0)
        epoll_ctl(watch->poll_set, EPOLL_CTL_DEL, *fd, NULL);
    close_and_forget(fd);
    watch->running.items[index] = vector_last(&watch->running);
    watch->running.count--;
}

/* One running task keeps the session going, so the rest can wait for a later tick. */
static void look_for_exits(struct end_watch *watch)
{
    for (size_t i = watch->running.count; i-- > 0;) {
        const struct watched_task *task = &watch->running.items[i];
        if (task->fd >= 0)
            continue;
        if (!task_has_exited(task->id, task->whole_process))
            return;
        forget_task(watch, i);
    }
    set_timer(watch->tick_fd, 0, 0);
}

static void take_in(struct end_watch *watch, int fd)
{
    for (size_t i = 0; i < watch->running.count; i++) {
        if (watch->running.items[i].fd == fd) {
            forget_task(watch, i);
            return;
        }
    }
    uint64_t times;
    if (read(fd, &times, sizeof times) < 0)
        return;
    if (fd == watch->deadline_fd)
        watch->deadline_passed = true;
    if (fd == watch->tick_fd)
        look_for_exits(watch);
}

void end_watch_update(struct end_watch *watch, int timeout_ms)
{
    struct epoll_event events[16];
    for (int count = COUNT_OF(events); count == COUNT_OF(events); timeout_ms = 0) {
        count = epoll_wait(watch->poll_set, events, COUNT_OF(events), timeout_ms);
        for (int i = 0; i < count; i++)
            take_in(watch, events[i].data.fd);
    }
}
