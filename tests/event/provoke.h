/* Each row makes a real open, in a child process, and names the rule that must explain it. */
#pragma once

#include "support/shell.h"
#include <linux/perf_event.h>
#include <pevkit.h>

struct call {
    struct perf_event_attr attr;
    uint8_t beyond_attr[1024];
    pid_t pid;
    int cpu;
    int group_fd;
    unsigned long flags;
};

struct row {
    const char *rule; /* "" if nothing is wrong */
    const char *event;
    struct perf_event_attr settings; /* added to the event's attr */
    void (*change)(struct call *call);
    const char *says;
    bool unprivileged;
    bool grouped; /* under a leader of the same event, without the settings or the change */
    bool repeats; /* until the kernel refuses */
};

#define CHANGE(name, ...)                                                                          \
    static void name(__attribute__((unused)) struct call *call)                                    \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }

struct outcome {
    char rule[64];
    char text[1024];
    int errnum;
};

#define SAMPLING(fields) .sample_period = 1000000, .sample_type = (fields)
#define KERNEL_WATCH "mem:0xffff800000001000/8:w"

/* For the child, where a failed assertion must not return to the test runner. */
long must(long result);

int make_call(const struct call *call);
void whole_cpu(struct call *call);

/* A process of the child's own, with two threads, that dies with it. */
pid_t start_target(bool dumpable);

struct pevkit_open_attempt attempt_of(const struct call *call, int errnum);
void explain(const struct pevkit_open_attempt *attempt, struct outcome *outcome);
struct outcome provoke(const struct row *row);
void check_rows(const struct row *rows, size_t count);

#define CHECK_ROWS(rows) check_rows((rows), COUNT_OF(rows))
#define CHECK_ROW(...) check_rows(&(struct row){__VA_ARGS__}, 1)

void skip_unless_in_guest_named(const char *name);
