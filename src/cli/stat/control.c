#include "cli/stat/control.h"

#include "base/number.h"
#include "base/text.h"
#include "cli/messages.h"
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <sys/stat.h>

static const char *const command_names[] = {
    [CONTROL_ENABLE] = "enable",
    [CONTROL_DISABLE] = "disable",
    [CONTROL_PING] = "ping",
    [CONTROL_STOP] = "stop",
};

static struct pevkit_error *open_fifo(const char *path, int *fd)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is no FIFO '%s'", path),
                                 "Make it with mkfifo.");
    /* Open for both, it neither waits for the other side nor ends when a writer leaves. */
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd < 0 ? error_system(errno, "cannot open '%s'", path) : NULL;
}

/* The original stays as it is, since the command may inherit and use it. */
static struct pevkit_error *copy_descriptor(const char *text, bool for_writing, int *fd)
{
    uint64_t number;
    if (!number_parse(text, &number) || number > INT32_MAX)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not a descriptor's number", text);
    int flags = fcntl((int)number, F_GETFL);
    /* One that closes at exec cannot have been passed to us. */
    if (flags < 0 || fcntl((int)number, F_GETFD) & FD_CLOEXEC ||
        (flags & O_ACCMODE) == (for_writing ? O_RDONLY : O_WRONLY))
        return error_new(PEVKIT_ERROR_USAGE, "descriptor %s is not open for %s", text,
                         for_writing ? "writing" : "reading");
    *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? error_system(errno, "cannot use descriptor %s", text) : NULL;
}

struct pevkit_error *control_open(struct control *control, const char *description)
{
    bool is_fifo = text_starts_with(description, "fifo:");
    if (!is_fifo && !text_starts_with(description, "fd:"))
        return error_new(PEVKIT_ERROR_USAGE,
                         "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", description);
    AUTO_FREE char *copy = strdup(strchr(description, ':') + 1);
    TRY_ALLOC(copy);
    char *ack = copy;
    const char *commands = strsep(&ack, ",");
    TRY(is_fifo ? open_fifo(commands, &control->command_fd)
                : copy_descriptor(commands, false, &control->command_fd));
    if (!ack || !*ack)
        return NULL;
    if (is_fifo && text_equal(commands, ack))
        return error_new(PEVKIT_ERROR_USAGE, "--control needs another FIFO for its answers");
    return is_fifo ? open_fifo(ack, &control->ack_fd)
                   : copy_descriptor(ack, true, &control->ack_fd);
}

void control_deinit(struct control *control)
{
    close_and_forget(&control->command_fd);
    close_and_forget(&control->ack_fd);
}

void control_receive(struct control *control)
{
    ssize_t size = read(control->command_fd, control->pending + control->pending_size,
                        sizeof control->pending - 1 - control->pending_size);
    if (size > 0)
        control->pending_size += (size_t)size;
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        close_and_forget(&control->command_fd);
}

static enum control_command command_named(const char *line, size_t length)
{
    for (; length && isspace((unsigned char)*line); length--)
        line++;
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    for (enum control_command command = CONTROL_ENABLE; command <= CONTROL_STOP; command++)
        if (strlen(command_names[command]) == length &&
            strncasecmp(line, command_names[command], length) == 0)
            return command;
    return CONTROL_NONE;
}

enum control_command control_next(struct control *control)
{
    char *line = control->pending;
    while (control->pending_size) {
        /* A newline or a NUL ends a command, and as with perf the last one needs neither. */
        line[control->pending_size] = 0;
        size_t length = strcspn(line, "\n");
        enum control_command command = command_named(line, length);
        if (!command && length == control->pending_size && length < sizeof control->pending - 1)
            break;
        if (!command && strspn(line, " \t\r") < length)
            message_print("--control: '%.*s' is not enable, disable, ping or stop", (int)length,
                          line);
        size_t used = MINIMUM(length + 1, control->pending_size);
        memmove(line, line + used, control->pending_size -= used);
        if (command)
            return command;
    }
    return CONTROL_NONE;
}

void control_acknowledge(const struct control *control)
{
    /* perf sends the NUL too, and programs read five bytes. Nobody may be reading, though. */
    static const char ack[] = "ack\n";
    if (poll(&(struct pollfd){.fd = control->ack_fd, .events = POLLOUT}, 1, 0) == 1)
        TEMP_FAILURE_RETRY(write(control->ack_fd, ack, sizeof ack));
}
