#include "cli/top/held_output.h"

#include "base/text.h"
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

enum {
    CHUNK_SIZE = 4096,
    MOST_UNREAD = 1 << 18, /* more than the kernel queues for a terminal */
    STREAM_COUNT = 3
};

static void print_bytes(const char *bytes, ssize_t size)
{
    for (ssize_t written; size > 0 && (written = write(STDOUT_FILENO, bytes, (size_t)size)) > 0;) {
        bytes += written;
        size -= written;
    }
}

/* Until pevkit speaks or ends. If the file cannot grow, the command waits, and loses nothing. */
static void hold_then_print(int source, int pevkit, int file)
{
    struct pollfd waits[] = {{pevkit, POLLIN, 0}, {source, POLLIN, 0}};
    char chunk[CHUNK_SIZE];
    ssize_t unsaved = 0;
    off_t saved = 0;
    while (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) > 0 && !waits[0].revents) {
        unsaved = read(source, chunk, sizeof chunk);
        if (unsaved > 0 && write(file, chunk, (size_t)unsaved) == unsaved) {
            saved += unsaved;
            unsaved = 0;
        } else {
            waits[1].fd = -1;
        }
    }
    char earlier[CHUNK_SIZE];
    ssize_t size;
    for (off_t at = 0;
         (size = pread(file, earlier, (size_t)MINIMUM(saved - at, CHUNK_SIZE), at)) > 0; at += size)
        print_bytes(earlier, size);
    print_bytes(chunk, unsaved);
}

/* Gives the number of bytes, or 0 once nothing can write any more. */
static size_t pass_on(int source)
{
    char chunk[CHUNK_SIZE];
    ssize_t size = read(source, chunk, sizeof chunk);
    print_bytes(chunk, size);
    return size > 0 ? (size_t)size : 0;
}

static _Noreturn void keep(int source, int pevkit, int file)
{
    /* The command may have more to say after a signal to the whole job. */
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    close(STDIN_FILENO);
    close(STDERR_FILENO);
    hold_then_print(source, pevkit, file);
    close(file);

    struct pollfd waits[] = {{pevkit, POLLIN, 0}, {source, POLLIN, 0}};
    while (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) > 0) {
        if (waits[0].revents && read(pevkit, &(char){0}, 1) <= 0)
            break;
        if (waits[1].revents && !pass_on(source))
            _exit(0);
    }
    /* pevkit is waiting to exit, but the command may have left something running. */
    for (size_t total = 0, size; total < MOST_UNREAD && poll(&waits[1], 1, 0) > 0; total += size)
        if (!(size = pass_on(source)))
            break;
    close(pevkit);
    while (pass_on(source))
        continue;
    _exit(0);
}

/* Of the real one's size. It leaves the bytes as they are, for the real one to process. */
static struct pevkit_error *open_terminal(int *ours, int *theirs)
{
    struct termios modes;
    if ((*ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 || unlockpt(*ours) != 0 ||
        (*theirs = ioctl(*ours, TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_CLOEXEC)) < 0 ||
        tcgetattr(*theirs, &modes) != 0)
        return error_system(errno, "cannot make a terminal for the command's output");
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(*theirs, TCSANOW, &modes);
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(*theirs, TIOCSWINSZ, &size);
    return NULL;
}

static struct pevkit_error *start_keeper(struct held_output *held, int *terminal)
{
    AUTO_CLOSE int source = -1;
    TRY(open_terminal(&source, terminal));
    AUTO_FREE char *path = text_format("%s/pevkit-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    TRY_ALLOC(path);
    AUTO_CLOSE int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return error_system(errno, "cannot create '%s' for the command's output", path);
    unlink(path);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot prepare to hold the command's output");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot make a process to hold the command's output");
    if (pid == 0) {
        close(ours);
        close(*terminal);
        keep(source, theirs, file);
    }
    *held = (struct held_output){true, take_descriptor(&ours)};
    return NULL;
}

/* The command inherits the standard streams as they are when its session is created. */
static struct pevkit_error *launch_with(const int replacements[static STREAM_COUNT],
                                        struct interruptible_session *holder,
                                        const struct pevkit_target *target)
{
    int originals[STREAM_COUNT] = {-1, -1, -1};
    struct pevkit_error *error = NULL;
    for (int fd = 0; fd < STREAM_COUNT && !error; fd++)
        if (isatty(fd) && ((originals[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT)) < 0 ||
                           dup2(replacements[fd], fd) < 0))
            error = error_system(errno, "cannot redirect the command's streams");
    error = error ?: interruptible_session_init(holder, target);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (originals[fd] >= 0) {
            dup2(originals[fd], fd);
            close(originals[fd]);
        }
    return error;
}

struct pevkit_error *held_output_launch(struct held_output *held,
                                        struct interruptible_session *holder,
                                        const struct pevkit_target *target)
{
    AUTO_CLOSE int terminal = -1;
    struct pevkit_error *error = start_keeper(held, &terminal);
    if (error)
        return error_with_remedy(error, "With --stdio, the command keeps the terminal.");
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return error_system(errno, "cannot open /dev/null");
    return launch_with((int[]){nothing, terminal, terminal}, holder, target);
}

void held_output_release(const struct held_output *held)
{
    if (held->is_open)
        send(held->keeper, "", 1, MSG_NOSIGNAL);
}

void held_output_deinit(struct held_output *held)
{
    if (!held->is_open)
        return;
    shutdown(held->keeper, SHUT_WR);
    TEMP_FAILURE_RETRY(read(held->keeper, &(char){0}, 1));
    close(held->keeper);
    held->is_open = false;
}
