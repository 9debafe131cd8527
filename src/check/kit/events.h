/* Raw events: nothing here validates an attr or falls back to another. */
#pragma once

#include "check/kit/verdict.h"
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

/* A pointer to an attr for user mode only, with any further members. */
#define EVENT(event_type, ...)                                                                     \
    (&(struct perf_event_attr){.size = sizeof(struct perf_event_attr),                             \
                               .type = (event_type),                                               \
                               .exclude_kernel = 1,                                                \
                               .exclude_hv = 1,                                                    \
                               .exclude_callchain_kernel = 1,                                      \
                               __VA_ARGS__})
#define SOFTWARE(name, ...) EVENT(PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name, __VA_ARGS__)
#define HARDWARE(name, ...) EVENT(PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name, __VA_ARGS__)
#define FAULTS(...) SOFTWARE(PAGE_FAULTS, __VA_ARGS__)
#define DUMMY(...) SOFTWARE(DUMMY, __VA_ARGS__)
#define INSTRUCTIONS(...) HARDWARE(INSTRUCTIONS, __VA_ARGS__)
#define CYCLES(...) HARDWARE(CPU_CYCLES, __VA_ARGS__)
#define WATCHPOINT(access, address, length, ...)                                                   \
    in_all_permitted_modes(EVENT(PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_##access,          \
                                 .bp_addr = (uintptr_t)(address), .bp_len = (length),              \
                                 __VA_ARGS__))
#define TRACEPOINT(name, ...)                                                                      \
    with_kernel(EVENT(PERF_TYPE_TRACEPOINT, .config = tracepoint_id(name), __VA_ARGS__))

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* These change the attr and return it. */
struct perf_event_attr *with_kernel(struct perf_event_attr *attr);
struct perf_event_attr *kernel_only(struct perf_event_attr *attr);
/* So that a machine whose mode filters are broken fails only the checks of those. */
struct perf_event_attr *in_all_permitted_modes(struct perf_event_attr *attr);

/* `name` is "SYSTEM/EVENT". */
uint64_t tracepoint_id(const char *name);
/* Where a field, named as " prev_pid;", lies in the raw data that `format` describes. */
size_t tracepoint_field_offset(const char *format, const char *field);

/* Skips if the kernel has no perf events, or this user may open none. */
void need_perf_events(void);

/* As the system call, but a missing privilege is a skip. */
int try_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags);

/* Returns what try_open() gave. Hardware that the machine lacks is a skip; other errors fail. */
int expect_opened(const struct perf_event_attr *attr, int fd);

int open_on(struct perf_event_attr *attr, pid_t pid, int cpu);
/* These two measure the calling thread. */
int open_event(struct perf_event_attr *attr);
int open_member(struct perf_event_attr *attr, int leader);

/* For what only some machines can do, which the others refuse in several ways: a skip. */
int open_if_offered(struct perf_event_attr *attr, const char *what);

/* Skips if kernel.perf_event_max_sample_rate is lower. */
void need_sample_rate(long rate);

/*
 * At a switch, the kernel may trade a parent's events for its child's copies, if they are all
 * alike. This opens one that is not inherited.
 */
void keep_inherited_copies_apart(void);

void expect_refused(struct perf_event_attr *attr, int errnum);

/* An ioctl that must succeed. */
#define control(fd, request, argument)                                                             \
    expect_success(#request, ioctl((fd), PERF_EVENT_IOC_##request, (argument)))

uint64_t id_of(int fd);

/* Expects one read to give exactly so many words. */
void read_words(int fd, uint64_t *words, size_t count);

/* For an event with no read_format. */
uint64_t count_of(int fd);
/* Resets and enables the event, runs `work`, disables the event and reads it. */
uint64_t count_during(int fd, void (*work)(void));

struct timed_count {
    uint64_t value;
    uint64_t enabled;
    uint64_t running;
};

/* For an event with BOTH_TIMES. */
struct timed_count timed_count_of(int fd);

bool machine_has_counters(void);
/* Skips without hardware counters. Keeps the thread on a CPU that has those of the generic events.
 */
void need_counters(void);
/* Whether generic hardware events count on the calling thread's CPU, which a hybrid's may not. */
bool counters_work_here(void);
