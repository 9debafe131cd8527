/* The kernel's settings. pevkit reads them and never writes one. */
#pragma once

/* The number in /proc/sys/PATH, as for "kernel/perf_event_paranoid"; or `absent`. */
long sysctl_number(const char *path, long absent);
