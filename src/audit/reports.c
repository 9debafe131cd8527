#include "audit/reports.h"

#include <sys/wait.h>

enum {
    LONGEST_STREAK = 64
};

void report_reader_deinit(struct report_reader *reader)
{
    vector_deinit(&reader->backlog);
}

static int wait_flags(const struct report_reader *reader)
{
    return __WALL | WNOHANG | (reader->collects_orphans ? 0 : __WNOTHREAD);
}

static struct task_report take(const struct report_reader *reader, pid_t tid)
{
    struct task_report report = {0};
    pid_t taken = wait4(tid, &report.status, wait_flags(reader), &report.usage);
    report.tid = MAXIMUM(taken, 0);
    return report;
}

/* A stop is only looked at. Taking it would lose its signal, should we die before the resume. */
static struct task_report look(const struct report_reader *reader)
{
    siginfo_t details = {0};
    if (waitid(P_ALL, 0, &details, wait_flags(reader) | WEXITED | WNOWAIT) != 0 || !details.si_pid)
        return (struct task_report){0};
    if (details.si_code != CLD_TRAPPED)
        return take(reader, details.si_pid);
    return (struct task_report){.tid = details.si_pid, .status = W_STOPCODE(details.si_status)};
}

struct pevkit_error *report_reader_next(struct report_reader *reader, struct task_report *report)
{
    /* The kernel always offers the same threads first, so when they keep us busy, take all. */
    if (++reader->streak == LONGEST_STREAK)
        while ((*report = take(reader, -1)).tid)
            TRY(vector_push(&reader->backlog, *report));
    if (reader->backlog.count)
        *report = reader->backlog.items[--reader->backlog.count];
    else
        *report = reader->streak < LONGEST_STREAK ? look(reader) : (struct task_report){0};
    if (!report->tid)
        reader->streak = 0;
    return NULL;
}
