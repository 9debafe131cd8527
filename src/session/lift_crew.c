#include "session/lift_crew.h"

#include "base/thread.h"
#include "kernel/cgroup.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum {
    FULL_CREW = 64,
    SHARE_OF_LIMIT = 16 /* the rest is the target's */
};

/* The spill and the threads' stacks reserve about a fifth of it. */
#define LEAST_ADDRESS_SPACE ((rlim_t)4 << 30)
#define STOP_MARK UINT64_MAX /* in place of a ring's index */

struct member {
    struct lift_crew *crew;
    struct lifter *lifter;
    pthread_t thread;
};

struct lift_crew {
    int ready_fd;
    int stop_fd;
    int epoll_fd; /* wakes one thread at a time, the last to have slept */
    size_t count;
    struct member members[];
};

size_t lift_crew_affordable_size(void)
{
    struct rlimit addresses = {0};
    struct rlimit threads = {0};
    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_NPROC, &threads);
    if (addresses.rlim_cur < LEAST_ADDRESS_SPACE)
        return 0;
    uint64_t room = cgroup_room_for_tasks();
    uint64_t share = MINIMUM(room, threads.rlim_cur) / SHARE_OF_LIMIT;
    return share > 1 ? MINIMUM(share, FULL_CREW) : 0;
}

static void *lift_until_stopped(void *argument)
{
    const struct member *member = argument;
    struct lift_crew *crew = member->crew;
    pthread_setname_np(pthread_self(), "pevkit-lift");
    for (;;) {
        struct epoll_event event;
        if (TEMP_FAILURE_RETRY(epoll_wait(crew->epoll_fd, &event, 1, -1)) < 0 ||
            event.data.u64 == STOP_MARK)
            return NULL;
        if (lifter_answer(member->lifter, event.data.u64))
            eventfd_write(crew->ready_fd, 1);
    }
}

static bool listen_to(const struct lift_crew *crew, int fd, uint32_t events, uint64_t mark)
{
    return epoll_ctl(crew->epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = events, .data.u64 = mark}) == 0;
}

static struct pevkit_error *add_member(struct lift_crew *crew, struct spill *spill)
{
    AUTO(lifter) struct lifter *lifter = NULL;
    TRY(lifter_create(spill, &lifter));
    struct member *member = &crew->members[crew->count];
    *member = (struct member){.crew = crew, .lifter = lifter};
    TRY(thread_start(&member->thread, lift_until_stopped, member));
    lifter = NULL;
    crew->count++;
    return NULL;
}

struct pevkit_error *lift_crew_create(const struct ring_set *rings, struct spill *spill,
                                      size_t size, int ready_fd, struct lift_crew **crew)
{
    AUTO(lift_crew)
    struct lift_crew *created = calloc(1, sizeof *created + size * sizeof *created->members);
    TRY_ALLOC(created);
    created->ready_fd = ready_fd;
    created->stop_fd = eventfd(0, EFD_CLOEXEC);
    created->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    bool listens = created->stop_fd >= 0 && created->epoll_fd >= 0 &&
                   listen_to(created, created->stop_fd, EPOLLIN, STOP_MARK);
    for (size_t i = 0; listens && i < rings->list.count; i++)
        listens = listen_to(created, rings->list.items[i].fds.items[0], EPOLLIN | EPOLLET, i);
    if (!listens)
        return error_system(errno, "cannot prepare threads to empty the rings");
    while (created->count < size)
        TRY(add_member(created, spill));
    *crew = TAKE(created);
    return NULL;
}

void lift_crew_destroy(struct lift_crew *crew)
{
    if (!crew)
        return;
    eventfd_write(crew->stop_fd, 1);
    for (size_t i = 0; i < crew->count; i++) {
        pthread_join(crew->members[i].thread, NULL);
        lifter_destroy(crew->members[i].lifter);
    }
    close_and_forget(&crew->stop_fd);
    close_and_forget(&crew->epoll_fd);
    free(crew);
}
