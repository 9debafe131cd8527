#include "kernel/tasks.h"
#include <pevkit/session.h>

bool pevkit_thread_name(pid_t tid, char name[PEVKIT_THREAD_NAME_SIZE])
{
    struct task_status status;
    if (!task_read_status(tid, &status))
        return false;
    snprintf(name, PEVKIT_THREAD_NAME_SIZE, "%s", status.name);
    return true;
}
