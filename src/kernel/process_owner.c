#include "kernel/process_owner.h"

#include "base/file.h"
#include "base/text.h"
#include <sys/stat.h>

bool process_is_owned_by(uint32_t pid, uid_t user)
{
    AUTO_FREE char *path = text_format("/proc/%u/stat", pid);
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_uid == user;
}

/* The last number on a line of /proc/PID/status. */
static bool read_last_number(const char *status, const char *label, uint32_t *number)
{
    const char *line = strstr(status, label);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    if (tab)
        *number = (uint32_t)strtoul(tab, NULL, 10);
    return tab;
}

void process_read_identity(uint32_t pid, uid_t *user, uint32_t *inner_pid)
{
    char status[8192];
    if (file_read_short(status, sizeof status, "/proc/%u/status", pid) &&
        read_last_number(status, "\nUid:", user) &&
        !read_last_number(status, "\nNSpid:", inner_pid))
        *inner_pid = pid;
}
