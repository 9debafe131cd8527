#include "kernel/thread_schedule.h"

#include "base/file.h"
#include <sys/resource.h>

static bool read_figure(pid_t tid, const char *line_start, uint64_t *count)
{
    char text[4096];
    if (!file_read_short(text, sizeof text, "/proc/self/task/%d/sched", tid))
        return false;
    const char *line = strstr(text, line_start);
    const char *colon = line ? strchr(line, ':') : NULL;
    if (colon)
        *count = strtoull(colon + 1, NULL, 10);
    return colon;
}

bool thread_read_switches(pid_t tid, uint64_t *count)
{
    struct rusage usage;
    if (tid != gettid() || getrusage(RUSAGE_THREAD, &usage) != 0)
        return read_figure(tid, "\nnr_switches    ", count);
    *count = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
    return true;
}

bool thread_read_migrations(pid_t tid, uint64_t *count)
{
    return read_figure(tid, "\nse.nr_migrations ", count);
}
