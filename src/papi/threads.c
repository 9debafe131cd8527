/* The threads that the library knows, their private pointers, and the user's locks. */
#include "papi/library.h"
#include <pthread.h>

static struct thread *threads;
static PAPI_thread_id_t (*_Atomic id_function)(void);
static pthread_mutex_t user_locks[PAPI_NUM_LOCK];

/* A shutdown frees every thread's record, and so starts a new era. */
static _Atomic unsigned era = 1;
static __thread struct {
    struct thread *thread;
    unsigned era;
} own;

static struct thread *own_thread(void)
{
    return own.era == era ? own.thread : NULL;
}

static int add_own_thread(void)
{
    REQUIRE_LIBRARY();
    struct thread *added = malloc(sizeof *added);
    REQUIRE(added, PAPI_ENOMEM);
    *added = (struct thread){.id = id_function ? id_function() : (PAPI_thread_id_t)gettid(),
                             .rate_set = PAPI_NULL,
                             .region_set = PAPI_NULL};
    LOCK_UNTIL_RETURN();
    added->next = threads;
    own.thread = threads = added;
    own.era = era;
    return PAPI_OK;
}

int thread_find(struct thread **thread)
{
    if (UNLIKELY(!(*thread = own_thread()))) {
        CHECK(add_own_thread());
        *thread = own.thread;
    }
    return PAPI_OK;
}

int thread_drop_set(int *handle)
{
    if (*handle == PAPI_NULL)
        return PAPI_ENOEVNT;
    int state;
    CHECK(PAPI_state(*handle, &state));
    if (state & PAPI_RUNNING)
        CHECK(PAPI_stop(*handle, NULL));
    CHECK(PAPI_cleanup_eventset(*handle));
    return PAPI_destroy_eventset(handle);
}

bool threads_have_ids(void)
{
    return id_function != NULL;
}

static void forget_all_but(struct thread *kept)
{
    while (threads) {
        struct thread *thread = threads;
        threads = thread->next;
        if (thread != kept)
            free(thread);
    }
    if ((threads = kept))
        kept->next = NULL;
}

void threads_after_fork(void)
{
    forget_all_but(own_thread());
    if (threads) {
        thread_drop_set(&threads->rate_set);
        thread_drop_set(&threads->region_set);
    }
}

void threads_shut_down(void)
{
    forget_all_but(NULL);
    id_function = NULL;
    era++;
}

int PAPI_thread_init(unsigned long (*id_fn)(void))
{
    struct thread *thread;
    CHECK(thread_find(&thread));
    REQUIRE(id_fn, PAPI_EINVAL);
    id_function = id_fn;
    thread->id = id_fn();
    return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
    return id_function ? id_function() : (unsigned long)PAPI_EMISC;
}

int PAPI_register_thread(void)
{
    struct thread *thread;
    return thread_find(&thread);
}

int PAPI_unregister_thread(void)
{
    struct thread *thread = own_thread();
    REQUIRE(thread, PAPI_EMISC);
    thread_drop_set(&thread->rate_set);
    thread_drop_set(&thread->region_set);
    REQUIRE(!thread->is_counting, PAPI_EISRUN);
    LOCK_UNTIL_RETURN();
    struct thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    free(TAKE(own.thread));
    return PAPI_OK;
}

/* Fills the arrays that are given, up to *count. With neither, it counts the threads. */
static int list_threads(PAPI_thread_id_t *ids, void **pointers, int tag, int *count)
{
    bool fills = ids || pointers;
    REQUIRE(count && (!fills || *count > 0), PAPI_EINVAL);
    LOCK_UNTIL_RETURN();
    int found = 0;
    for (const struct thread *thread = threads; thread && (!fills || found < *count);
         thread = thread->next, found++) {
        if (ids)
            ids[found] = thread->id;
        if (pointers)
            pointers[found] = thread->specific[tag];
    }
    *count = found;
    return PAPI_OK;
}

int PAPI_list_threads(unsigned long *tids, int *number)
{
    REQUIRE_LIBRARY();
    return list_threads(tids, NULL, 0, number);
}

int PAPI_get_thr_specific(int tag, void **ptr)
{
    struct thread *thread;
    CHECK(thread_find(&thread));
    int slot = tag & ~PAPI_TLS_ALL_THREADS;
    REQUIRE(ptr && slot >= 0 && slot < PAPI_NUM_TLS, PAPI_EINVAL);
    if (tag & PAPI_TLS_ALL_THREADS) {
        PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)ptr;
        return list_threads(all->id, all->data, slot, &all->num);
    }
    *ptr = thread->specific[slot];
    return PAPI_OK;
}

int PAPI_set_thr_specific(int tag, void *ptr)
{
    struct thread *thread;
    CHECK(thread_find(&thread));
    REQUIRE(tag >= 0 && tag < PAPI_NUM_TLS, PAPI_EINVAL);
    LOCK_UNTIL_RETURN();
    thread->specific[tag] = ptr;
    return PAPI_OK;
}

int PAPI_lock(int lock)
{
    REQUIRE(lock >= 0 && lock < PAPI_NUM_LOCK, PAPI_EINVAL);
    pthread_mutex_lock(&user_locks[lock]);
    return PAPI_OK;
}

int PAPI_unlock(int lock)
{
    REQUIRE(lock >= 0 && lock < PAPI_NUM_LOCK, PAPI_EINVAL);
    pthread_mutex_unlock(&user_locks[lock]);
    return PAPI_OK;
}
