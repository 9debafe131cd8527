/* A seccomp filter that holds each perf_event_open, and no other call, until a listener answers. */
#pragma once

#include "base/error.h"
#include <linux/seccomp.h>

/*
 * Filters the calling thread and all that it starts, for good. Without CAP_SYS_ADMIN that takes
 * no_new_privs, which `lost_privilege` reports unless the thread had it already.
 */
MUST_USE struct pevkit_error *open_filter_install(int *listener, bool *lost_privilege);

/* Takes a held call from a listener that polls readable. False if a signal has withdrawn it. */
MUST_USE bool open_filter_receive(int listener, struct seccomp_notif *call);

/* Lets a call go ahead. False if it no longer waits. */
bool open_filter_release(int listener, const struct seccomp_notif *call);

/* Whether any thread still has the filter. */
bool open_filter_is_in_use(int listener);

/* `architecture` is an AUDIT_ARCH_* value. */
bool system_call_is_native(uint32_t architecture);
bool system_call_opens_event(uint32_t architecture, uint64_t number);
