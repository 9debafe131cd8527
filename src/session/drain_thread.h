/* A thread that does nothing but empty the rings as they fill. */
#pragma once

#include "session/collector.h"

struct drain_thread;

/* The thread idles until it is given the rings. */
MUST_USE struct pevkit_error *drain_thread_create(struct drain_thread **thread);
void drain_thread_destroy(struct drain_thread *thread);

/* From now on only this thread polls the rings. With `eager`, every round wakes the reader. */
void drain_thread_begin(struct drain_thread *thread, struct ring_set *rings,
                        struct collector *collector, bool eager);

/*
 * Waits until enough has been drained to be worth reading, which sets `ready`; or until `other_fd`
 * is readable, a signal comes or time runs out. Returns the error that stopped the thread, if any.
 */
MUST_USE struct pevkit_error *drain_thread_wait(struct drain_thread *thread, int other_fd,
                                                int timeout_ms, bool *ready);
