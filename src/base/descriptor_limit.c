#include "base/descriptor_limit.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 8
};

static _Atomic rlim_t given_limit; /* 0 until it is raised */

bool descriptor_limit_raise(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    given_limit = limit.rlim_cur;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

void descriptor_limit_restore(void)
{
    struct rlimit limit;
    if (!given_limit || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur != limit.rlim_max)
        return;
    limit.rlim_cur = given_limit;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool has_room(void)
{
    int spare[SPARE_DESCRIPTORS];
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        spare[i] = open("/", O_PATH | O_CLOEXEC);
    bool has_all = spare[COUNT_OF(spare) - 1] >= 0;
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        close_and_forget(&spare[i]);
    return has_all;
}

struct pevkit_error *descriptor_limit_check_room(void)
{
    if (has_room() || (descriptor_limit_raise() && has_room()))
        return NULL;
    return error_with_remedy(
        error_with_errno(error_new(PEVKIT_ERROR_LIMIT,
                                   "the events leave too few descriptors to read the binaries"),
                         EMFILE),
        "Measure fewer events or threads, or raise the limit that 'ulimit -n' shows.");
}
