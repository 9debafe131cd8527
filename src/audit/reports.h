/* The stops and ends of the calling thread's tracees. */
#pragma once

#include "base/vector.h"
#include <sys/resource.h>
#include <sys/types.h>

struct task_report {
    pid_t tid;
    int status; /* as from wait(2) */
    struct rusage usage;
};

/* All zeros will do. */
struct report_reader {
    bool collects_orphans; /* and with them every child of this process that ends */
    unsigned streak;
    VECTOR(struct task_report) backlog;
};

void report_reader_deinit(struct report_reader *reader);

/*
 * Never waits: `tid` is 0 if there is none, or if it is time for the caller's other work. Any that
 * is left then has its SIGCHLD still to come. Resume a stopped thread before the next call.
 */
MUST_USE struct pevkit_error *report_reader_next(struct report_reader *reader,
                                                 struct task_report *report);
