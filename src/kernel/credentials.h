/* Who a thread is, as /proc tells it. pevkit_credentials_read() is the public part. */
#pragma once

#include <linux/capability.h>
#include <pevkit/event_names.h>

/* Whether the capability holds for the whole machine, which is what perf events ask. */
static inline bool credentials_have(const struct pevkit_credentials *credentials, int capability)
{
    return !credentials->in_user_namespace && (credentials->capabilities >> capability & 1);
}

/* The real uid of a thread, or `absent`. */
long credentials_owner(pid_t pid, long absent);

/* The thread that traces this one, or 0. */
long credentials_tracer(pid_t pid);
