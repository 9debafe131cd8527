/* A test program that links open_hook.c stands between the library and perf_event_open. */
#pragma once

#include <linux/perf_event.h>

/* The test's own. Gives an errno, or 0 to pass these copies on to the kernel. */
int before_open(struct perf_event_attr *attr, long *cpu);
