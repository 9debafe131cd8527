#include "capture/record_queue.h"

#include "record/encoder.h"

enum {
    MOST_BYTES = 128 << 20
};

struct pevkit_error *record_queue_init(struct record_queue *queue)
{
    *queue = (struct record_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    return record_decoder_create(&queue->decoder);
}

void record_queue_deinit(struct record_queue *queue)
{
    buffer_deinit(&queue->filling);
    buffer_deinit(&queue->emptying);
    record_decoder_destroy(TAKE(queue->decoder));
}

struct pevkit_error *record_queue_add(struct record_queue *queue,
                                      const struct pevkit_record *record, uint64_t times)
{
    pthread_mutex_lock(&queue->lock);
    size_t before = queue->filling.size;
    buffer_append_u64(&queue->filling, times);
    struct pevkit_error *error = record_encode(record->event->attr, record, &queue->filling);
    if (error)
        queue->filling.size = before;
    pthread_mutex_unlock(&queue->lock);
    return error;
}

bool record_queue_is_full(struct record_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool is_full = queue->filling.size > MOST_BYTES;
    pthread_mutex_unlock(&queue->lock);
    return is_full;
}

struct pevkit_error *record_queue_empty(struct record_queue *queue, struct recorder *recorder)
{
    queue->emptying.size = 0;
    pthread_mutex_lock(&queue->lock);
    struct buffer filled = queue->filling;
    queue->filling = queue->emptying;
    queue->emptying = filled;
    pthread_mutex_unlock(&queue->lock);
    for (size_t offset = 0; offset < filled.size;) {
        const uint64_t *times = (const void *)(filled.bytes + offset);
        const struct perf_event_header *bytes = (const void *)(times + 1);
        offset += sizeof *times + bytes->size;
        struct pevkit_record record;
        TRY(record_decode(queue->decoder, bytes, &record));
        for (uint64_t i = 0; i < *times; i++)
            TRY(recorder_add(recorder, &record));
    }
    return NULL;
}
