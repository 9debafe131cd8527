#include "perfdata/input.h"

#include "base/thread.h"
#include <fcntl.h>

enum {
    PIPE_SIZE = 1 << 20,
    READ_AHEAD_BLOCKS = 16,
    SMALLEST_WORTH_A_THREAD = 16 << 20,
};

struct input {
    struct input_range unread;
    struct record_pool *pool;
    struct record_block *filling;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    struct record_block *ready[READ_AHEAD_BLOCKS];
    size_t produced;
    size_t consumed;
    bool ended;
    struct pevkit_error *error;
};

/* A pipe gives what it has, so that records are not delayed, and later reads fill the same block.
 */
static struct pevkit_error *read_block(struct input *input, struct record_block **block,
                                       size_t *offset)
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

/* Each side wakes the other only when half of the queue is there for it. */
static void *read_ahead(void *argument)
{
    struct input *input = argument;
    for (bool ended = false; !ended;) {
        struct record_block *block;
        size_t offset;
        struct pevkit_error *error = read_block(input, &block, &offset);
        pthread_mutex_lock(&input->lock);
        input->error = error;
        if (block)
            input->ready[input->produced++ % READ_AHEAD_BLOCKS] = block;
        else
            input->ended = true;
        if (input->ended || input->produced - input->consumed == READ_AHEAD_BLOCKS / 2)
            pthread_cond_signal(&input->changed);
        while (!input->ended && input->produced - input->consumed == READ_AHEAD_BLOCKS)
            pthread_cond_wait(&input->changed, &input->lock);
        ended = input->ended;
        pthread_mutex_unlock(&input->lock);
    }
    return NULL;
}

struct pevkit_error *input_create(struct input_range range, struct record_pool *pool,
                                  struct input **input)
{
    struct input *created = malloc(sizeof *created);
    TRY_ALLOC(created);
    *created = (struct input){.unread = range,
                              .pool = pool,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    /* A larger pipe means fewer wake-ups. If the kernel refuses, it is only slower. */
    if (!range.seekable)
        fcntl(range.fd, F_SETPIPE_SZ, PIPE_SIZE);
    if (range.may_read_ahead && range.seekable && range.size >= SMALLEST_WORTH_A_THREAD)
        created->has_thread = !error_discard(thread_start(&created->thread, read_ahead, created));
    *input = created;
    return NULL;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    if (input->has_thread) {
        pthread_mutex_lock(&input->lock);
        input->ended = true;
        pthread_cond_signal(&input->changed);
        pthread_mutex_unlock(&input->lock);
        pthread_join(input->thread, NULL);
    }
    while (input->consumed < input->produced)
        record_block_release(input->ready[input->consumed++ % READ_AHEAD_BLOCKS]);
    record_block_release(input->filling);
    pevkit_error_destroy(input->error);
    free(input);
}

struct pevkit_error *input_next(struct input *input, struct record_block **block, size_t *offset)
{
    *offset = 0;
    if (!input->has_thread)
        return read_block(input, block, offset);
    pthread_mutex_lock(&input->lock);
    while (!input->ended && input->consumed == input->produced)
        pthread_cond_wait(&input->changed, &input->lock);
    bool has_block = input->consumed < input->produced;
    *block = has_block ? input->ready[input->consumed++ % READ_AHEAD_BLOCKS] : NULL;
    struct pevkit_error *error = has_block ? NULL : TAKE(input->error);
    if (input->produced - input->consumed == READ_AHEAD_BLOCKS / 2)
        pthread_cond_signal(&input->changed);
    pthread_mutex_unlock(&input->lock);
    return error;
}
