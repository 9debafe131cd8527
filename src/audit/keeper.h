/*
 * A filtered call fails with ENOSYS once nobody holds the listener. So a small process holds it
 * too. When the audit ends or pevkit dies, it lets every call through until the filter's last user
 * exits.
 */
#pragma once

#include "kernel/open_filter.h"
#include <sys/types.h>

/* All zeros is none. */
struct keeper {
    pid_t pid;
    int listener;
    int lifeline; /* a pipe, whose closing hands over */
    /* Receive calls into this shared page, so that one in hand when we die is answered too. */
    struct seccomp_notif *call;
};

/* Takes the listener if it succeeds. */
MUST_USE struct pevkit_error *keeper_init(struct keeper *keeper, int *listener);
void keeper_hand_over(struct keeper *keeper);
void keeper_deinit(struct keeper *keeper);
