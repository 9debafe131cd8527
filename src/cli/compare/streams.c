#include "cli/compare/streams.h"

#include <fcntl.h>

enum {
    PIPE_SIZE = 1 << 20
};

static int copy_above_standard(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

struct pevkit_error *streams_init(struct streams *streams, bool hide_output)
{
    *streams = (struct streams){.given = {-1, -1, -1}, .ours = {-1, -1, -1}, .output_fd = -1};
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        streams->ours[fd] = copy_above_standard(fd);
    /* If one of ours is closed, /dev/null takes its number for good. */
    int null_fd;
    while ((null_fd = open("/dev/null", O_RDONLY)) >= 0 && null_fd <= STDERR_FILENO)
        streams->ours[null_fd] = copy_above_standard(null_fd);
    int ends[2];
    streams->given[STDIN_FILENO] = null_fd;
    if (null_fd < 0 || fcntl(null_fd, F_SETFD, FD_CLOEXEC) != 0 ||
        (hide_output && pipe2(ends, O_CLOEXEC) != 0))
        return error_system(errno, "cannot prepare the commands' streams");
    if (!hide_output)
        return NULL;
    streams->output_fd = ends[0];
    streams->given[STDOUT_FILENO] = ends[1];
    streams->given[STDERR_FILENO] = copy_above_standard(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    return NULL;
}

void streams_deinit(struct streams *streams)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        close_and_forget(&streams->given[fd]);
        close_and_forget(&streams->ours[fd]);
    }
    close_and_forget(&streams->output_fd);
}

static void replace_standard(const struct streams *streams, const int replacements[3])
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (streams->given[fd] >= 0)
            dup2(replacements[fd], fd);
}

void streams_lend(const struct streams *streams)
{
    replace_standard(streams, streams->given);
}

void streams_take_back(const struct streams *streams)
{
    replace_standard(streams, streams->ours);
}

size_t streams_drain(struct streams *streams)
{
    char piece[65536];
    size_t total = 0;
    for (ssize_t size;
         total < PIPE_SIZE && (size = read(streams->output_fd, piece, sizeof piece)) > 0;) {
        size_t added = MINIMUM((size_t)size, sizeof streams->tail);
        size_t kept = MINIMUM(streams->tail_size, sizeof streams->tail - added);
        memmove(streams->tail, streams->tail + streams->tail_size - kept, kept);
        memcpy(streams->tail + kept, piece + size - added, added);
        streams->tail_size = kept + added;
        total += (size_t)size;
    }
    return total;
}
