#include "event/open_hook.h"

#include "base/attributes.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Like the C library, it takes six arguments however many were given. */
__attribute__((no_sanitize("address"))) long syscall(long __sysno, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, __sysno);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr attr;
    if (__sysno == SYS_perf_event_open && arguments[0]) {
        attr = *(struct perf_event_attr *)arguments[0];
        arguments[0] = (long)&attr;
        int errnum = before_open(&attr, &arguments[2]);
        if (errnum) {
            errno = errnum;
            return -1;
        }
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(__sysno, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
