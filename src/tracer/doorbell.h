/*
 * Ends another thread's waitpid() without a signal handler: that thread has an idle child, which
 * shares our memory, and ringing kills it.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include <stdatomic.h>

/* All zeros is none. */
struct doorbell {
    _Atomic pid_t pid; /* the waiter sets it to 0 once it has collected the child */
    pid_t owner;
    struct timespec tick;
    void *stack;
};

/*
 * On the thread that will wait, with every signal blocked. The child ends with that thread. Unless
 * `tick_ns` is 0, it also stops itself that often, for a waiter that traces it.
 */
MUST_USE struct pevkit_error *doorbell_init(struct doorbell *doorbell, uint64_t tick_ns);
void doorbell_deinit(struct doorbell *doorbell);

void doorbell_ring(const struct doorbell *doorbell);
