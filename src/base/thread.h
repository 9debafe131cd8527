/* The library's own threads, which must never take the program's signals. */
#pragma once

#include "base/error.h"
#include <pthread.h>

MUST_USE struct pevkit_error *thread_start(pthread_t *thread, void *(*body)(void *),
                                           void *argument);

/* Returns once the kernel is done with the thread: its children have moved, its tracees are free.
 */
MUST_USE struct pevkit_error *thread_run(void *(*body)(void *), void *argument);

/* Differs between live threads, and costs one instruction. */
ALWAYS_INLINE void *thread_identity(void)
{
#ifdef __powerpc64__
    void *pointer; /* GCC has no builtin for it there */
    __asm__("mr %0, 13" : "=r"(pointer));
    return pointer;
#else
    return __builtin_thread_pointer();
#endif
}

/* A lock whose holder, if preempted, does not hold up a real-time thread that wants it. */
void thread_init_urgent_lock(pthread_mutex_t *lock);

/* One lock for brief set-up that the process shares. A forked child finds it free. */
void thread_lock_setup(void);
void thread_unlock_setup(void);

/* Moves the calling thread to a CPU, and leaves its affinity as it was. */
void thread_move(int cpu);

struct precedence {
    bool is_taken;
    int former_niceness;
};

struct precedence precedence_take(void);
void precedence_deinit(struct precedence *precedence);
DEFINE_AUTO_VALUE(precedence)

/*
 * Raises the calling thread's priority until the scope ends, if this user may. Among hundreds of
 * busy threads, an equal share of the CPUs is too little to keep up with their records.
 */
#define WITH_PRECEDENCE                                                                            \
    __attribute__((unused)) AUTO(precedence) struct precedence precedence_ = precedence_take()

/* Has the calling thread preempt others when it wakes, as far as this user may. True if it now runs
 * in real time. */
bool thread_run_promptly(void);
