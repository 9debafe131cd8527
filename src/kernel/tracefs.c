#include "kernel/tracefs.h"

#include "base/file.h"
#include "base/text.h"
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#define USUAL_MOUNT_POINT "/sys/kernel/tracing"

enum {
    FILE_SIZE_LIMIT = 64 << 20
};

static bool is_tracefs(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == TRACEFS_MAGIC;
}

/* The mount is attached nowhere, and goes when its descriptor is closed. */
static int mount_privately(void)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static struct pevkit_error *mount_failure(int errnum)
{
    if (errnum == ENODEV)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "this kernel has no tracefs, so no tracepoints"),
            "Use a kernel built with CONFIG_EVENT_TRACING.");
    return error_with_remedy(
        error_system(errnum, "tracefs is not mounted, and this process cannot mount it"),
        "Run as root, or have root run:\nmount -t tracefs -o gid=%u,mode=750 tracefs %s", getgid(),
        USUAL_MOUNT_POINT);
}

struct pevkit_error *tracefs_open(int *root)
{
    static const char *const mount_points[] = {USUAL_MOUNT_POINT, "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(mount_points); i++) {
        if (!is_tracefs(mount_points[i]))
            continue;
        *root = open(mount_points[i], O_PATH | O_CLOEXEC);
        return *root < 0 ? error_system(errno, "cannot open '%s'", mount_points[i]) : NULL;
    }
    *root = mount_privately();
    return *root < 0 ? mount_failure(errno) : NULL;
}

struct pevkit_error *tracefs_read_at(int root, const char *path, struct buffer *contents)
{
    AUTO_CLOSE int fd = openat(root, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return file_read_descriptor(fd, path, FILE_SIZE_LIMIT, contents);
    if (errno == ENOENT || errno == ENOTDIR)
        return error_with_errno(error_new(PEVKIT_ERROR_NOT_FOUND, "tracefs has no '%s'", path),
                                ENOENT);
    struct pevkit_error *error = error_system(errno, "cannot read '%s' in tracefs", path);
    if (pevkit_error_kind(error) != PEVKIT_ERROR_PERMISSION)
        return error;
    return error_with_remedy(error,
                             "Run as root, or have root run:\nmount -o remount,gid=%u,mode=750 %s",
                             getgid(), USUAL_MOUNT_POINT);
}

struct pevkit_error *tracefs_read(const char *path, struct buffer *contents)
{
    AUTO_CLOSE int root = -1;
    TRY(tracefs_open(&root));
    return tracefs_read_at(root, path, contents);
}

struct pevkit_error *tracefs_list_events(int root, struct name_list *names)
{
    AUTO(buffer) struct buffer lines = {0};
    TRY(tracefs_read_at(root, "available_events", &lines));
    buffer_append_zeros(&lines, 1);
    TRY(buffer_status(&lines));
    for (char *rest = (char *)lines.bytes, *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, ':'))
            TRY(name_list_add(names, line));
    name_list_sort(names);
    return NULL;
}

static bool has_id(int root, const char *name, uint64_t id)
{
    int system_length = (int)strcspn(name, ":");
    AUTO_FREE char *path =
        text_format("events/%.*s/%s/id", system_length, name, name + system_length + 1);
    AUTO(buffer) struct buffer contents = {0};
    return path && !error_discard(tracefs_read_at(root, path, &contents)) &&
           strtoull(buffer_text(&contents), NULL, 10) == id;
}

char *tracefs_name_of_id(uint64_t id)
{
    AUTO_CLOSE int root = -1;
    AUTO(name_list) struct name_list names = {0};
    if (error_discard(tracefs_open(&root)) || error_discard(tracefs_list_events(root, &names)))
        return NULL;
    vector_for_each(name, &names.list)
        if (has_id(root, *name, id))
            return strdup(*name);
    return NULL;
}

bool tracefs_fires_in_user_mode(const char *format)
{
    return strstr(format, " __syscall_nr;") || strstr(format, " __probe_ip;") ||
           strstr(format, " __probe_func;");
}
