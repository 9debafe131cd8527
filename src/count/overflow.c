#include "count/overflow.h"

#include "base/thread.h"
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

/* Real-time, so that two events' overflows are never merged into one. */
#define OVERFLOW_SIGNAL (SIGRTMIN + 2)

/* Routes are reused but never freed, since a handler may be walking them. */
struct route {
    struct route *next;
    _Atomic int fd; /* -1 while it is free; set last */
    struct overflow_request request;
    struct pevkit_set *set;
    size_t index;
    bool caller_is_measured;
};

static struct route *_Atomic routes;

static uintptr_t interrupted_address(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    enum {
        NEXT_INSTRUCTION = 32
    };
    return context->uc_mcontext.gp_regs[NEXT_INSTRUCTION];
#endif
}

static void on_signal(int signal, siginfo_t *information, void *context)
{
    (void)signal;
    bool from_a_descriptor = information->si_code == POLL_IN || information->si_code == POLL_HUP;
    int saved_errno = errno;
    for (const struct route *route = routes; route && from_a_descriptor; route = route->next)
        if (route->fd == information->si_fd)
            route->request.callback(&(struct pevkit_overflow){
                .set = route->set,
                .index = route->index,
                .address = route->caller_is_measured ? interrupted_address(context) : 0,
                .context = context,
                .argument = route->request.argument,
            });
    errno = saved_errno;
}

static struct pevkit_error *install_handler(void)
{
    struct sigaction present;
    sigaction(OVERFLOW_SIGNAL, NULL, &present);
    if (present.sa_sigaction != on_signal && present.sa_handler != SIG_DFL &&
        present.sa_handler != SIG_IGN)
        return error_new(PEVKIT_ERROR_USAGE,
                         "overflow callbacks need SIGRTMIN+2, which has a handler already");
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(OVERFLOW_SIGNAL, &action, NULL);
    return NULL;
}

static struct route *claim_route(void)
{
    for (struct route *route = routes; route; route = route->next)
        if (route->fd < 0)
            return route;
    struct route *route = malloc(sizeof *route);
    if (route) {
        *route = (struct route){.next = routes, .fd = -1};
        routes = route;
    }
    return route;
}

struct pevkit_error *overflow_route(int fd, struct overflow_request request, struct pevkit_set *set,
                                    size_t index, bool caller_is_measured)
{
    TRY(install_handler());
    thread_lock_setup();
    struct route *route = claim_route();
    if (route) {
        route->request = request;
        route->set = set;
        route->index = index;
        route->caller_is_measured = caller_is_measured;
        route->fd = fd;
    }
    thread_unlock_setup();
    TRY_ALLOC(route);
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    if (fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, OVERFLOW_SIGNAL) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0)
        return error_system(errno, "cannot ask for overflow signals");
    return NULL;
}

void overflow_forget(const struct pevkit_set *set)
{
    /* Without the lock, which a forked child may have inherited held. */
    for (struct route *route = routes; route; route = route->next)
        if (route->fd >= 0 && route->set == set)
            route->fd = -1;
}
