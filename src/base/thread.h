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

/* Moves the calling thread to a CPU, and leaves its affinity as it was. */
void thread_move(int cpu);

/* Has the calling thread preempt others when it wakes, as far as this user may. */
void thread_run_promptly(void);
