#include "object/runtime_files.h"

#include "base/text.h"
#include <fcntl.h>

#define LARGEST_MAP (INT64_C(1) << 30)
#define LARGEST_DUMP (INT64_C(16) << 30)

void runtime_files_release(struct runtime_files *files)
{
    close_and_forget(&files->temporary_folder);
    close_and_forget(&files->dump);
}

bool runtime_is_dump_path(const char *path)
{
    return text_starts_with(basename(path), "jit-") && text_ends_with(path, ".dump");
}

/* Takes the descriptor. Anyone can write to /tmp, and so choose the names in another's profile. */
static struct runtime_file check(const struct runtime_files *files, int fd, off_t largest)
{
    AUTO_CLOSE int owned = fd;
    struct runtime_file file = {.fd = -1};
    if (fd < 0 && errno == ENOENT)
        return file;
    if (fd < 0 || fstat(fd, &file.status) != 0 || file.status.st_nlink > 1)
        file.problem = "Its perf map or jitdump is a link, or not an ordinary file that you can "
                       "read.";
    else if (file.status.st_uid != 0 && file.status.st_uid != geteuid() &&
             file.status.st_uid != files->owner)
        file.problem = "Its perf map or jitdump belongs to another user, who may have planted it. "
                       "If you trust the file, make it yours.";
    else if (file.status.st_size > largest)
        file.problem = "Its perf map is over the limit of 1 GB, or its jitdump over that of 16 GB.";
    else
        file.fd = take_descriptor(&owned);
    return file;
}

static int open_map(int folder, const char *prefix, uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "%sperf-%u.map", prefix, pid);
    return file_open_ordinary(openat(folder, path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

struct runtime_file runtime_files_open_map(struct runtime_files *files)
{
    bool has_own_folder = files->temporary_folder >= 0;
    int fd = has_own_folder ? open_map(files->temporary_folder, "", files->inner_pid) : -1;
    if (fd < 0 && (!has_own_folder || errno == ENOENT))
        fd = open_map(AT_FDCWD, "/tmp/", files->pid);
    return check(files, fd, LARGEST_MAP);
}

struct runtime_file runtime_files_open_dump(struct runtime_files *files)
{
    if (!files->dump_path)
        return (struct runtime_file){.fd = -1};
    int fd = files->dump >= 0 ? fcntl(files->dump, F_DUPFD_CLOEXEC, 0)
                              : file_root_open(NULL, files->dump_path);
    return check(files, fd, LARGEST_DUMP);
}
