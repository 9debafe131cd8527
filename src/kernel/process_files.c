#include "kernel/process_files.h"

#include "base/text.h"
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
    MOST_DESCRIPTORS_SEARCHED = 1024
};

static struct process_link link_to(uint32_t tid, const char *name)
{
    struct process_link link;
    snprintf(link.path, sizeof link.path, "/proc/%" PRIu32 "/%.50s", tid, name);
    return link;
}

struct process_root_id process_root_id(uint32_t tid)
{
    struct stat root;
    struct stat mounts;
    if (stat(link_to(tid, "root").path, &root) != 0 ||
        stat(link_to(tid, "ns/mnt").path, &mounts) != 0)
        return (struct process_root_id){0};
    return (struct process_root_id){mounts.st_ino, root.st_dev, root.st_ino};
}

int process_open_root(uint32_t tid)
{
    return open(link_to(tid, "root").path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct process_link process_mapping_link(uint32_t tid, uint64_t start, uint64_t length)
{
    char name[48];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, start, start + length);
    return link_to(tid, name);
}

struct process_link process_program_link(uint32_t tid)
{
    return link_to(tid, "exe");
}

static bool leads_to(const struct process_link *link, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link->path, target, sizeof target - 1);
    target[MAXIMUM(length, 0)] = 0;
    return length > 0 && text_equal(target, path);
}

bool process_find_descriptor_link(uint32_t tid, const char *path, struct process_link *link)
{
    DIR *folder = opendir(link_to(tid, "fd").path);
    if (!folder)
        return false;
    bool found = false;
    const struct dirent *entry;
    for (int i = 0; !found && i < MOST_DESCRIPTORS_SEARCHED && (entry = readdir(folder)); i++) {
        char name[24];
        snprintf(name, sizeof name, "fd/%.16s", entry->d_name);
        *link = link_to(tid, name);
        found = leads_to(link, path);
    }
    closedir(folder);
    return found;
}

bool process_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process */
    struct iovec remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
