#include "object/file_root.h"

#include "base/text.h"
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

/* For kernels without openat2: a step at a time, following no symlink. */
static int walk_below(int root_fd, const char *path)
{
    AUTO_FREE char *steps = strdup(path);
    AUTO_CLOSE int current = steps ? fcntl(root_fd, F_DUPFD_CLOEXEC, 0) : -1;
    for (char *rest = steps; current >= 0 && rest;) {
        const char *step = strsep(&rest, "/");
        if (text_equal(step, "..")) {
            errno = EXDEV;
            return -1;
        }
        if (*step) {
            AUTO_CLOSE int folder = current;
            current = openat(folder, step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        }
    }
    return take_descriptor(&current);
}

int file_root_find(const struct file_root *root, const char *path)
{
    if (!root)
        return open(path, O_PATH | O_CLOEXEC);
    if (!root->confined)
        return openat(root->fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root->fd, path, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        return walk_below(root->fd, path);
    return fd;
}

/* The kernel's file systems call their files regular, yet some block and some are devices. */
static bool is_ordinary(int fd)
{
    struct stat status;
    struct statfs system;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || fstatfs(fd, &system) != 0)
        return false;
    return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

int file_open_ordinary(int place)
{
    AUTO_CLOSE int found = place;
    if (found < 0)
        return -1;
    if (!is_ordinary(found)) {
        errno = ENODEV;
        return -1;
    }
    /* Through the descriptor, since the path may name something else by now. */
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", found);
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int file_root_open(const struct file_root *root, const char *path)
{
    return file_open_ordinary(file_root_find(root, path));
}
