#include "kernel/cpu_quota.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/cgroup.h"

/* Lines are "ID:CONTROLLER,...:PATH". Version 2's has no controllers, and comes last. */
static const char *find_cpu_path(char *memberships)
{
    for (char *line; (line = strsep(&memberships, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (!*name || text_equal(name, "cpu"))
                return line;
    }
    return NULL;
}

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

bool cpu_quota_find(pid_t pid, struct cpu_quota *quota)
{
    char memberships[2 * PATH_MAX];
    char folder[PATH_MAX];
    if (!file_read_short(memberships, sizeof memberships, "/proc/%d/cgroup", pid) ||
        error_discard(cgroup_find_hierarchy("cpu", folder)))
        return false;
    const char *path = find_cpu_path(memberships);
    size_t root_length = strlen(folder);
    if (!path || root_length + strlen(path) >= sizeof folder)
        return false;
    memcpy(folder + root_length, path, strlen(path) + 1);
    quota->cpus = 0;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + root_length, '/')) {
        *end = 0;
        double cpus = read_cpus(folder);
        if (cpus > 0 && (quota->cpus <= 0 || cpus < quota->cpus)) {
            quota->cpus = cpus;
            memcpy(quota->folder, folder, sizeof folder);
        }
    }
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
