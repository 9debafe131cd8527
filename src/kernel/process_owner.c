#include "kernel/process_owner.h"

#include "base/text.h"
#include <sys/stat.h>

bool process_is_owned_by(uint32_t pid, uid_t user)
{
    AUTO_FREE char *path = text_format("/proc/%u/stat", pid);
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_uid == user;
}
