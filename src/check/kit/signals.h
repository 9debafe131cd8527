/* Catching the signals that overflows send. */
#pragma once

#include <signal.h>
#include <stdint.h>

struct caught_signals {
    volatile sig_atomic_t count;
    siginfo_t last;
    pid_t thread; /* that the last one reached */
};

extern struct caught_signals caught;

void catch_signal(int number);

/* Catches a signal in the calling thread for each overflow. 0 is the default, SIGIO. */
void signal_overflows(int fd, int number);

/* Waits for so many in all, and expects no more. */
void expect_signals(uint64_t count);
