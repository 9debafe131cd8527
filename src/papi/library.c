#include "papi/library.h"

#include "base/clock.h"
#include "papi/eventset.h"
#include "papi/regions.h"
#include <pthread.h>
#include <sys/time.h>

struct defaults defaults;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Atomic bool is_initialized;

void library_lock(void)
{
    pthread_mutex_lock(&lock);
}

void library_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    /* A recursive mutex knows its owner by a thread id, which the fork has changed. */
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    eventsets_after_fork();
    threads_after_fork();
    regions_after_fork();
}

/* Not at the start: another thread could fork while that holds the lock. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(library_lock, library_unlock, after_fork_in_child);
}

int library_start(void)
{
    if (is_initialized)
        return PAPI_OK;
    LOCK_UNTIL_RETURN();
    defaults = (struct defaults){
        .domain = PAPI_DOM_USER,
        .granularity = PAPI_GRN_THR,
        .timer = {.itimer_num = ITIMER_PROF, .itimer_sig = SIGPROF, .ns = 10 * NS_PER_MS},
    };
    is_initialized = true;
    return PAPI_register_thread();
}

int PAPI_library_init(int version)
{
    REQUIRE(version >> 16 == PAPI_VER_CURRENT >> 16, PAPI_EINVAL);
    CHECK(library_start());
    return PAPI_VER_CURRENT;
}

int PAPI_is_initialized(void)
{
    if (!is_initialized)
        return PAPI_NOT_INITED;
    return PAPI_LOW_LEVEL_INITED | (threads_have_ids() ? PAPI_THREAD_LEVEL_INITED : 0);
}

void PAPI_shutdown(void)
{
    LOCK_UNTIL_RETURN();
    eventsets_shut_down();
    threads_shut_down();
    is_initialized = false;
}

long long PAPI_get_real_cyc(void)
{
    return (long long)pevkit_real_cycles();
}

long long PAPI_get_real_nsec(void)
{
    return (long long)pevkit_real_ns();
}

long long PAPI_get_real_usec(void)
{
    return (long long)(pevkit_real_ns() / NS_PER_US);
}

long long PAPI_get_virt_cyc(void)
{
    return (long long)pevkit_virtual_cycles();
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)pevkit_virtual_ns();
}

long long PAPI_get_virt_usec(void)
{
    return (long long)(pevkit_virtual_ns() / NS_PER_US);
}
