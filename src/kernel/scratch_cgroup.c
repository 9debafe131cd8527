#include "kernel/scratch_cgroup.h"

#include "base/text.h"
#include "kernel/cgroup.h"
#include "kernel/directory.h"
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#define PREFIX "pevkit-check-"

static struct pevkit_error *open_own_cgroup(int *fd)
{
    AUTO_FCLOSE FILE *lines = fopen("/proc/self/cgroup", "re");
    /* Version 2's line comes last, so a perf_event hierarchy of version 1 wins. */
    for (char line[PATH_MAX]; lines && fgets(line, sizeof line, lines);) {
        char *path = strstr(line, ":/");
        if (!path || !(text_starts_with(line, "0::") ||
                       memmem(line, (size_t)(path - line), "perf_event", strlen("perf_event"))))
            continue;
        path[strcspn(path, "\n")] = 0;
        return cgroup_open(path + 1, fd);
    }
    return error_new(PEVKIT_ERROR_UNSUPPORTED, "this process is in no cgroup for perf events");
}

static void remove_tree(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(name_list) struct name_list entries = {0};
    if (fd < 0 || error_discard(directory_list(fd, ".", &entries)))
        return;
    vector_for_each(entry, &entries.list)
        unlinkat(fd, *entry, AT_REMOVEDIR);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_abandoned(int parent)
{
    AUTO(name_list) struct name_list entries = {0};
    if (error_discard(directory_list(parent, ".", &entries)))
        return;
    vector_for_each(entry, &entries.list) {
        if (!text_starts_with(*entry, PREFIX))
            continue;
        pid_t owner = (pid_t)strtol(*entry + strlen(PREFIX), NULL, 10);
        if (owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH))
            remove_tree(parent, *entry);
    }
}

static struct short_text name_for(pid_t owner)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, PREFIX "%d", owner);
    return name;
}

struct pevkit_error *scratch_cgroup_create(int *fd)
{
    AUTO_CLOSE int parent = -1;
    TRY(open_own_cgroup(&parent));
    remove_abandoned(parent);
    struct short_text name = name_for(getpid());
    if (mkdirat(parent, name.text, 0755) != 0 ||
        (*fd = openat(parent, name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_system(errno, "cannot make a cgroup");
    return NULL;
}

void scratch_cgroup_remove(pid_t owner)
{
    AUTO_CLOSE int parent = -1;
    if (!error_discard(open_own_cgroup(&parent)))
        remove_tree(parent, name_for(owner).text);
}
