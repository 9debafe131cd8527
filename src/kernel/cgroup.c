#include "kernel/cgroup.h"

#include "base/text.h"
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>

struct pevkit_error *cgroup_find_hierarchy(const char *controller, char root[static PATH_MAX])
{
    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
    if (!mounts)
        return error_system(errno, "cannot open '/proc/self/mounts'");
    root[0] = 0;
    struct mntent mount;
    for (char line[2 * PATH_MAX]; getmntent_r(mounts, &mount, line, sizeof line);) {
        bool version_1 = text_equal(mount.mnt_type, "cgroup") && hasmntopt(&mount, controller);
        if (version_1 || (text_equal(mount.mnt_type, "cgroup2") && !root[0]))
            snprintf(root, PATH_MAX, "%s", mount.mnt_dir);
        if (version_1)
            break;
    }
    if (root[0])
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_UNSUPPORTED, "no cgroup hierarchy for perf events is mounted"),
        "Mount one: mount -t cgroup2 none /sys/fs/cgroup");
}

struct pevkit_error *cgroup_open(const char *name, int *fd)
{
    char root[PATH_MAX];
    TRY(cgroup_find_hierarchy("perf_event", root));
    const char *below = name;
    if (text_starts_with(name, root) && strchr("/", name[strlen(root)]))
        below += strlen(root);
    AUTO_FREE char *path = text_format("%s/%s", root, below + strspn(below, "/"));
    TRY_ALLOC(path);
    *fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd >= 0)
        return NULL;
    if (errno != ENOENT && errno != ENOTDIR)
        return error_system(errno, "cannot open the cgroup '%s'", path);
    return error_with_remedy(error_new(PEVKIT_ERROR_NOT_FOUND, "there is no cgroup '%s'", name),
                             "Name a folder below %s. /proc/PID/cgroup shows a process's own.",
                             root);
}
