#include "kernel/cgroup.h"

#include "base/file.h"
#include "base/number.h"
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

/* Lines are "ID:CONTROLLER,...:PATH". Version 2's has no controllers, and comes last. */
static const char *find_path(char *memberships, const char *controller)
{
    for (char *line; (line = strsep(&memberships, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (!*name || text_equal(name, controller))
                return line;
    }
    return NULL;
}

void cgroup_visit_upwards(pid_t pid, const char *controller,
                          void (*visit)(const char *folder, void *context), void *context)
{
    char memberships[2 * PATH_MAX];
    char folder[PATH_MAX];
    if (!file_read_short(memberships, sizeof memberships, "/proc/%d/cgroup", pid) ||
        error_discard(cgroup_find_hierarchy(controller, folder)))
        return;
    const char *path = find_path(memberships, controller);
    size_t root_length = strlen(folder);
    if (!path || root_length + strlen(path) >= sizeof folder)
        return;
    memcpy(folder + root_length, path, strlen(path) + 1);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + root_length, '/')) {
        *end = 0;
        visit(folder, context);
    }
}

static bool read_count(const char *folder, const char *file, uint64_t *count)
{
    char text[32];
    return file_read_short(text, sizeof text, "%s/%s", folder, file) && number_parse(text, count);
}

static void keep_least_room(const char *folder, void *context)
{
    uint64_t *room = context;
    uint64_t most;
    uint64_t current;
    if (read_count(folder, "pids.max", &most) && read_count(folder, "pids.current", &current))
        *room = MINIMUM(*room, most - MINIMUM(most, current));
}

uint64_t cgroup_room_for_tasks(void)
{
    uint64_t room = UINT64_MAX;
    cgroup_visit_upwards(getpid(), "pids", keep_least_room, &room);
    return room;
}
