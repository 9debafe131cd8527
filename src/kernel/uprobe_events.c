#include "kernel/uprobe_events.h"

#include "base/clock.h"
#include "base/text.h"
#include "kernel/tracefs.h"
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#define SYSTEM_PREFIX "pevkit_"

/* Never with O_TRUNC, which would remove everybody's probes. */
PRINTF_LIKE(2) static bool send_command(int tracefs, const char *format, ...)
{
    AUTO_FREE char *command = TEXT_FORMAT_ARGUMENTS(format);
    AUTO_CLOSE int fd = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    return command && fd >= 0 && write(fd, command, strlen(command)) > 0;
}

static void remove_abandoned(int tracefs)
{
    AUTO(buffer) struct buffer lines = {0};
    if (error_discard(tracefs_read_at(tracefs, "uprobe_events", &lines)))
        return;
    for (const char *line = buffer_text(&lines); *line; line = strchrnul(line + 1, '\n')) {
        const char *name = line + strcspn(line, ":");
        if (!text_starts_with(name, ":" SYSTEM_PREFIX))
            continue;
        pid_t owner = (pid_t)strtol(name + strlen(":" SYSTEM_PREFIX), NULL, 10);
        if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH)
            send_command(tracefs, "-%.*s\n", (int)strcspn(name, " "), name);
    }
}

struct pevkit_error *uprobe_events_define(int tracefs, const char *path, uint64_t offset,
                                          bool on_return, char **name)
{
    remove_abandoned(tracefs);
    /* By descriptor, since the command has no quoting for a path. */
    AUTO_CLOSE int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return error_system(errno, "cannot open '%s'", path);
    char event[48];
    snprintf(event, sizeof event, "call_%d_%" PRIu64, gettid(), clock_now_ns());
    AUTO_FREE char *defined = text_format(SYSTEM_PREFIX "%d:%s", getpid(), event);
    TRY_ALLOC(defined);
    if (!send_command(tracefs, "%c:" SYSTEM_PREFIX "%d/%s /proc/thread-self/fd/%d:0x%" PRIx64 "\n",
                      on_return ? 'r' : 'p', getpid(), event, file, offset))
        return error_system(errno, "cannot define a uprobe in tracefs");
    *name = TAKE(defined);
    return NULL;
}

void uprobe_events_remove(const char *name)
{
    AUTO_CLOSE int tracefs = -1;
    int system_length = (int)strcspn(name, ":");
    if (!error_discard(tracefs_open(&tracefs)))
        send_command(tracefs, "-:%.*s/%s\n", system_length, name, name + system_length + 1);
}
