#include "object/debug_server.h"

#include "base/lazy_library.h"
#include <elfutils/debuginfod.h>

#define DEBUGINFOD_FUNCTIONS(X)                                                                    \
    X(debuginfod_begin) X(debuginfod_end) X(debuginfod_find_debuginfo) X(debuginfod_find_executable)

DECLARE_LAZY_LIBRARY(libdebuginfod, DEBUGINFOD_FUNCTIONS)
DEFINE_LAZY_LIBRARY(libdebuginfod, DEBUGINFOD_FUNCTIONS, "libdebuginfod.so.1")

bool debug_server_is_configured(void)
{
    const char *urls = secure_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

int debug_server_fetch(struct debug_server *server, enum served_file kind,
                       const struct pevkit_build_id *build_id)
{
    if (!server || server->is_forbidden || server->problem || !build_id->size ||
        !debug_server_is_configured())
        return -1;
    debuginfod_client *client =
        error_discard(libdebuginfod_load()) ? NULL : libdebuginfod.debuginfod_begin();
    if (!client) {
        server->problem = "DEBUGINFOD_URLS needs libdebuginfod.so.1, which could not be loaded.";
        return -1;
    }
    int fd = (kind == SERVED_EXECUTABLE ? libdebuginfod.debuginfod_find_executable
                                        : libdebuginfod.debuginfod_find_debuginfo)(
        client, build_id->bytes, build_id->size, NULL);
    libdebuginfod.debuginfod_end(client);
    /* Each further module would wait as long again. */
    if (fd == -ETIME || fd == -ECONNREFUSED || fd == -EHOSTUNREACH)
        server->problem = "No server of DEBUGINFOD_URLS answered.";
    return fd < 0 ? -1 : fd;
}
