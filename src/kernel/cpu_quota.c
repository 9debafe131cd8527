#include "kernel/cpu_quota.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/cgroup.h"

/* Not positive if the cgroup has no quota, which is written as "max" or -1. */
static double read_cpus(const char *folder)
{
    char quota[64];
    char period[64];
    if (file_read_short(quota, sizeof quota, "%s/cpu.max", folder) && strchr(quota, ' '))
        return strtod(quota, NULL) / strtod(strchr(quota, ' '), NULL);
    if (file_read_short(quota, sizeof quota, "%s/cpu.cfs_quota_us", folder) &&
        file_read_short(period, sizeof period, "%s/cpu.cfs_period_us", folder))
        return strtod(quota, NULL) / strtod(period, NULL);
    return 0;
}

static void keep_smallest(const char *folder, void *context)
{
    struct cpu_quota *quota = context;
    double cpus = read_cpus(folder);
    if (cpus > 0 && (quota->cpus <= 0 || cpus < quota->cpus)) {
        quota->cpus = cpus;
        snprintf(quota->folder, sizeof quota->folder, "%s", folder);
    }
}

bool cpu_quota_find(pid_t pid, struct cpu_quota *quota)
{
    quota->cpus = 0;
    cgroup_visit_upwards(pid, "cpu", keep_smallest, quota);
    return quota->cpus > 0;
}

bool cpu_quota_read_throttled(const struct cpu_quota *quota, uint64_t *nanoseconds)
{
    char text[1024];
    if (!file_read_short(text, sizeof text, "%s/cpu.stat", quota->folder))
        return false;
    const char *microseconds = strstr(text, "\nthrottled_usec ");
    const char *line = microseconds ?: strstr(text, "\nthrottled_time ");
    if (line)
        *nanoseconds = strtoull(strchr(line, ' '), NULL, 10) * (microseconds ? NS_PER_US : 1);
    return line;
}
