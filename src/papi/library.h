/* The state of the whole library, and of each thread that uses it. */
#pragma once

#include "papi/status.h"
#include <stdatomic.h>

/* PAPI's header declares these two without prototypes. */
int PAPI_hl_stop(void);   /* NOLINT(readability-redundant-declaration) */
int PAPI_rate_stop(void); /* NOLINT(readability-redundant-declaration) */

enum {
    COMPONENT_EVENTS,
    COMPONENT_DEVICES,
    COMPONENT_COUNT
};

/* What PAPI_shutdown() puts back. */
struct defaults {
    int domain;
    int granularity;
    PAPI_itimer_option_t timer; /* only `ns` has an effect: the period of software overflow */
};

extern struct defaults defaults;

/* Guards every table that threads share. It is recursive, and held across a fork. */
void library_lock(void);
void library_unlock(void);

static inline void library_unlock_at_exit(const int *unused)
{
    (void)unused;
    library_unlock();
}

#define LOCK_UNTIL_RETURN()                                                                        \
    __attribute__((cleanup(library_unlock_at_exit), unused)) const int locked_ = (library_lock(), 0)

#define REQUIRE_LIBRARY() REQUIRE(PAPI_is_initialized(), PAPI_ENOINIT)

/* For the calls that need no PAPI_library_init(). */
int library_start(void);

struct thread {
    struct thread *next;
    PAPI_thread_id_t id;
    void *specific[PAPI_NUM_TLS];
    _Atomic bool is_counting; /* a set that it started, and that is not attached, is running */
    /* The handles of the sets behind the rate and the region calls, or PAPI_NULL. */
    int rate_set;
    int region_set;
};

/* Registers the calling thread if it is new. */
int thread_find(struct thread **thread);

/* Stops and destroys one of a thread's own two sets. PAPI_ENOEVNT if there is none. */
int thread_drop_set(int *handle);

bool threads_have_ids(void);
void threads_after_fork(void);
void threads_shut_down(void);

bool component_is_enabled(int index);
int component_available_domains(void);
int component_counter_count(void);
