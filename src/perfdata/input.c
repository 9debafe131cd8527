#include "perfdata/input.h"

#include <fcntl.h>

enum {
    PIPE_SIZE = 1 << 20
};

void input_init(struct input *input, struct input_range range, struct record_pool *pool)
{
    *input = (struct input){.unread = range, .pool = pool};
    /* A larger pipe means fewer wake-ups. If the kernel refuses, it is only slower. */
    if (!range.seekable)
        fcntl(range.fd, F_SETPIPE_SZ, PIPE_SIZE);
}

void input_deinit(struct input *input)
{
    record_block_release(TAKE(input->filling));
}

/* A pipe gives what it has, so that no record is delayed, and later reads fill the same block. */
struct pevkit_error *input_next(struct input *input, struct record_block **block, size_t *offset)
{
    struct input_range *unread = &input->unread;
    *block = NULL;
    if (!input->filling)
        TRY(record_pool_take(input->pool, &input->filling));
    struct record_block *filling = input->filling;
    uint8_t *room = filling->bytes + filling->size;
    size_t wanted = MINIMUM(unread->size, RECORD_BLOCK_SIZE - filling->size);
    ssize_t got =
        TEMP_FAILURE_RETRY(unread->seekable ? pread(unread->fd, room, wanted, (off_t)unread->offset)
                                            : read(unread->fd, room, wanted));
    if (got <= 0)
        return got < 0 ? error_system(errno, "reading failed") : NULL;
    *offset = filling->size;
    filling->size += (size_t)got;
    unread->offset += (size_t)got;
    unread->size -= (size_t)got;
    bool is_done = unread->seekable || filling->size == RECORD_BLOCK_SIZE;
    *block = is_done ? TAKE(input->filling) : record_block_retain(filling);
    return NULL;
}
