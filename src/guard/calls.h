/* System calls of a guarded thread. */
#pragma once

#include "guard/state.h"
#include <linux/sched.h>

/* At an entry or an exit. The thread may have been resumed afterwards. */
void calls_handle_stop(struct guarded_thread *thread);

/* The flags and id addresses of its latest call, if that makes a task; otherwise zeros. */
struct clone_args calls_clone_request(const struct guarded_thread *thread);

/* Whether the kernel's frame for a signal may lie in guarded pages. */
bool calls_signal_frame_is_guarded(const struct guarded_thread *thread, uint64_t stack_pointer);
