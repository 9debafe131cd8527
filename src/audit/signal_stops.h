/* Keeps a traced thread's signals from doing what they would not do to it alone. */
#pragma once

#include "base/hash_map.h"
#include <sys/types.h>

/* All zeros is empty. Both are by thread. */
struct signal_history {
    struct hash_map places; /* a hash of its registers at its latest signal */
    struct hash_map stalls; /* how many more signals found it there than elsewhere */
};

void signal_history_forget(struct signal_history *history, pid_t tid);
void signal_history_deinit(struct signal_history *history);

/* Alone, a wait like epoll's would end neither for a tracer's interruption nor an ignored signal.
 */
void resume_interrupted_wait(pid_t tid);

/*
 * Takes a thread that has stopped for a signal. It `is_starved` if signals come faster than we pass
 * them on, so that it would never get any further while traced.
 */
MUST_USE struct pevkit_error *signal_stop_handle(struct signal_history *history, pid_t tid,
                                                 bool *is_starved);
