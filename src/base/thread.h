/* The library's own threads, which must never take the program's signals. */
#pragma once

#include "base/error.h"
#include <pthread.h>

MUST_USE struct pevkit_error *thread_start(pthread_t *thread, void *(*body)(void *),
                                           void *argument);

/* Returns once the kernel is done with the thread: its children have moved, its tracees are free.
 */
MUST_USE struct pevkit_error *thread_run(void *(*body)(void *), void *argument);
